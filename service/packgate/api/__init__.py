"""The HTTP API: thin routes over the plain functions of the package."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI

from packgate.api import (
    access,
    files,
    jobs,
    loops,
    metrics,
    models,
    operations,
    packs,
    problems,
    production,
    suites,
    tokens,
    webhooks,
)
from packgate.dispatcher import Dispatcher
from packgate.registry import Registry


def create_app() -> FastAPI:
    """Set `app.state.registry` before it starts."""
    app = FastAPI(
        title="packgate",
        summary="A gated model registry.",
        version=version("packgate"),
        lifespan=_lifespan,
        docs_url=None,
        redoc_url=None,
        responses=problems.DOCUMENTED,
        generate_unique_id_function=lambda route: route.name,
    )
    app.add_middleware(access.Door)
    app.add_middleware(metrics.Timed)
    app.state.working = {}
    problems.install(app)
    # Routes are tried in order, and production is read most.
    for routes in (production, operations, suites, models, loops, files, jobs, packs, webhooks, tokens):
        app.include_router(routes.router)
    return app


def app_for(registry: Registry) -> FastAPI:
    app = create_app()
    app.state.registry = registry
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    dispatcher = Dispatcher(app.state.registry)
    app.state.working = dispatcher.working
    with dispatcher.running():
        yield
