"""Every router of the API."""

from packgate.server.api import (
    files,
    hub,
    jobs,
    loops,
    models,
    notes,
    operations,
    packs,
    production,
    removal,
    suites,
    tasks,
    tokens,
    waivers,
    webhooks,
)

# They are tried in this order, so reading and moving production come first.
ROUTERS = [
    production.router,
    packs.router,
    waivers.router,
    operations.router,
    suites.router,
    tasks.router,
    removal.router,
    models.router,
    notes.router,
    loops.router,
    files.router,
    jobs.router,
    webhooks.router,
    tokens.router,
    hub.router,
]
