"""The admin site, whose routes all begin with /admin."""

from fastapi import FastAPI
from starlette.exceptions import HTTPException
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.staticfiles import StaticFiles

from adapters.inbound.admin import (
    access,
    channels,
    deliveries,
    entries,
    login,
    mail_templates,
    overview,
    pauses,
    privacy,
    recipients,
    suppressions,
    transfers,
)
from adapters.inbound.admin.guard import STATIC, Guard
from adapters.inbound.admin.visit import Visit
from application.desk import Desk


def build_admin(desk: Desk, formats: transfers.Formats, *, public_url: str | None) -> FastAPI:
    site = FastAPI(openapi_url=None, redirect_slashes=False)
    site.state.formats = formats
    monitoring, catalog = (overview, deliveries, pauses), (entries, channels, mail_templates)
    for part in (login, *monitoring, *catalog, recipients, suppressions, transfers, privacy, access):
        site.router.routes.extend(part.pages.routes)
    site.mount(STATIC, StaticFiles(packages=[("adapters.inbound.admin", "static")]))
    site.add_exception_handler(HTTPException, _explain)
    is_https = (public_url or "").lower().startswith("https://")
    site.add_middleware(BaseHTTPMiddleware, dispatch=Guard(desk, is_https=is_https))
    return site


async def _explain(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    visit: Visit = request.state.visit
    return visit.refuse(error.status_code, error.detail)
