"""Every router of the pages."""

from packgate.server.pages import jobs, lists, models, packs, reports, sign_in

ROUTERS = [sign_in.router, models.router, jobs.router, reports.router, packs.router, lists.router]
