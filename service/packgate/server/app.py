"""The API and the pages, as one ASGI app."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI

from packgate.server.api import access, bodies, metrics, problems
from packgate.server.api import routes as api_routes
from packgate.server.api import webhooks as webhook_routes
from packgate.server.dispatcher import Dispatcher
from packgate.server.pages import routes as page_routes
from packgate.storage.registry import Registry

ROUTERS = [*api_routes.ROUTERS, *page_routes.ROUTERS]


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
        webhooks=webhook_routes.outgoing,
        generate_unique_id_function=lambda route: route.name,
    )
    app.add_middleware(bodies.BodyLimits)
    app.add_middleware(access.AccessMiddleware)
    app.add_middleware(metrics.Timed)
    app.state.working = {}
    problems.install(app)
    for router in ROUTERS:
        app.include_router(router)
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
