"""The HTTP API, to be mounted at /v1."""

from fastapi import FastAPI

from application.desk import Desk


def build_api(desk: Desk) -> FastAPI:
    return FastAPI(docs_url=None, redoc_url=None)
