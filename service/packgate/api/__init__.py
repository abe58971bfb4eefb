"""The HTTP API: thin routes over the plain functions of the package."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from sqlalchemy import text

from packgate.api import access, jobs, loops, models, packs, problems, suites, tokens, webhooks
from packgate.api.access import Here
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
    problems.install(app)
    app.get("/healthz", tags=["health"])(health)
    app.get("/readyz", tags=["health"], responses={500: {"model": problems.Problem}})(readiness)
    for routes in (suites, models, loops, jobs, packs, webhooks, tokens):
        app.include_router(routes.router)
    return app


def app_for(registry: Registry) -> FastAPI:
    app = create_app()
    app.state.registry = registry
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    with Dispatcher(app.state.registry).running():
        yield


async def health() -> dict[str, str]:
    return {"status": "ok"}


def readiness(registry: Here) -> dict[str, str]:
    with registry.read() as session:
        session.execute(text("SELECT 1 FROM model"))
    return {"status": "ok"}
