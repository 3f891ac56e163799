import asyncio

from application.health import Health
from application.owed_results import keep_publishing_owed_results


class SlowLedger:
    def __init__(self):
        self.has_committed, self.may_answer = asyncio.Event(), asyncio.Event()

    async def take_owed_results(self, limit):
        self.has_committed.set()
        await self.may_answer.wait()
        return ["a result"]


class Publisher(list):
    waiting = 0
    publish = list.append


async def test_results_that_are_taken_just_as_the_worker_stops_are_still_published():
    ledger, publisher, health = SlowLedger(), Publisher(), Health()
    health.working("rabbitmq")
    chore = asyncio.create_task(keep_publishing_owed_results(ledger, publisher, health))
    await ledger.has_committed.wait()

    chore.cancel()
    ledger.may_answer.set()
    await asyncio.wait([chore])

    assert (publisher, chore.cancelled()) == (["a result"], True)
