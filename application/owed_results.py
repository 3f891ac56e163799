"""Results for deliveries whose broker message is long gone, such as replays."""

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

    await every(_POLL_SECONDS, publish_owed_results)
