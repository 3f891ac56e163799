"""Results for deliveries whose broker message is long gone, such as replays."""

from typing import NoReturn

from application.outlasting import every
from application.ports import Ledger, ResultPublisher

_POLL_SECONDS = 0.5
_MOST_PER_POLL = 2500


async def keep_publishing_owed_results(ledger: Ledger, publisher: ResultPublisher) -> NoReturn:
    async def publish_owed_results() -> None:
        for result in await ledger.take_owed_results(_MOST_PER_POLL):
            publisher.publish(result)

    await every(_POLL_SECONDS, publish_owed_results)
