"""The admin site, whose routes all begin with /admin."""

from fastapi import FastAPI

from application.desk import Desk


def build_admin(desk: Desk, *, public_url: str | None) -> FastAPI:
    return FastAPI(openapi_url=None)
