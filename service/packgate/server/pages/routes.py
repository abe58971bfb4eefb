"""Every router of the pages."""

from fastapi import Response

from packgate.core.errors import NotFound
from packgate.server.pages import (
    compare,
    datasets,
    frame,
    jobs,
    models,
    operations,
    packs,
    reports,
    sign_in,
    suites,
    surgeries,
    trying,
    uploads,
)

_elsewhere = frame.router(reading=False)


@_elsewhere.get("/ui/{address:path}")
def unknown_page(address: str) -> Response:
    if address in ("", "models"):
        return frame.see("/")
    if address.endswith("/"):
        return frame.see(frame.url(*address.rstrip("/").split("/")))
    raise NotFound("There is no page at this address.")


_MODULES = [models, jobs, surgeries, trying, reports, packs, compare, suites, uploads, datasets, operations]
ROUTERS = [sign_in.router, *(module.router for module in _MODULES), _elsewhere]
