"""The service with throwaway brokers and an inbox around it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import typer

from entrypoints.container import App
from entrypoints.errors import UsageError
from entrypoints.local import servers
from entrypoints.local.seed import follow_inbox, seed
from entrypoints.local.server import HOST
from entrypoints.local.servers import Inbox, LaunchError, RabbitMQ, Redis
from entrypoints.serve import running
from entrypoints.settings import load_settings


@asynccontextmanager
async def local_stack(rabbitmq: RabbitMQ, redis: Redis, inbox: Inbox, **settings: Any) -> AsyncIterator[App]:
    typer.secho("Starting RabbitMQ, Redis and an inbox. The first time, they are installed first.", dim=True)
    chosen = load_settings(rabbitmq_url=rabbitmq.url, redis_url=redis.url, redis_start="all", **settings)
    try:
        with servers.running(rabbitmq, redis, inbox):
            async with running(chosen) as app:
                await seed(app, HOST, inbox.port)
                await follow_inbox(app, HOST, inbox.port)
                yield app
    except LaunchError as error:
        raise UsageError(str(error)) from None
