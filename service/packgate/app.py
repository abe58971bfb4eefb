"""The API and the pages, as one ASGI app."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from importlib.metadata import version

from fastapi import APIRouter, FastAPI

from packgate.api import access, metrics, problems
from packgate.dispatcher import Dispatcher
from packgate.registry import Registry

# They are tried in this order, so reading and moving production come first.
ROUTES = {
    "api": "production packs operations suites models loops files jobs webhooks tokens hub",
    "pages": "sign_in models jobs reports packs lists",
}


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
    for router in routers():
        app.include_router(router)
    return app


def routers() -> list[APIRouter]:
    names = [f"packgate.{package}.{one}" for package, modules in ROUTES.items() for one in modules.split()]
    return [import_module(name).router for name in names]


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
