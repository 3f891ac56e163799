"""Results for deliveries whose broker message is long gone, such as replays."""

import asyncio
from typing import NoReturn

from application.health import Health
from application.outlasting import every
from application.ports import Ledger, ResultPublisher

_POLL_SECONDS = 0.25
_MOST_IN_MEMORY = 2500


async def keep_publishing_owed_results(ledger: Ledger, publisher: ResultPublisher, health: Health) -> NoReturn:
    """No redelivery would make up for one of these, so they stay in the ledger while RabbitMQ is away or slow."""

    async def publish_owed_results() -> None:
        if health.is_working("rabbitmq") and (room := _MOST_IN_MEMORY - publisher.waiting) > 0:
            for result in await ledger.take_owed_results(room):
                publisher.publish(result)

    async def finish_even_at_a_stop() -> None:
        # Results that are taken from the ledger exist only here, until the publisher has them.
        publishing = asyncio.create_task(publish_owed_results())
        try:
            await asyncio.shield(publishing)
        finally:
            await asyncio.gather(publishing, return_exceptions=True)

    await every(_POLL_SECONDS, finish_even_at_a_stop)
