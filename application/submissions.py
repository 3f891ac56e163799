"""Taking requests from a caller who waits for the answer, and so can be told at once what is wrong."""

import asyncio
import time
from collections.abc import Sequence

from application.arrivals import letter_problem
from application.composing import Composer
from application.health import Health
from application.intake import Intake
from application.live_catalog import LiveCatalog
from application.ports import History, StoreUnavailableError
from application.records import DeliveryFilter, Receipt
from domain.failures import DeliveryError, Failure
from domain.requests import Letter, Request

_PATIENCE = 10.0
# Checks run on the event loop, which must go on sending meanwhile.
_LONGEST_STRETCH = 0.01
# A search for a key also finds the deliveries that have it as their correlation id.
_MOST_LOOKED_AT = 1000


class Submissions:
    def __init__(self, intake: Intake, composer: Composer, catalog: LiveCatalog, health: Health) -> None:
        self._intake = intake
        self._composer = composer
        self._catalog = catalog
        self._health = health

    async def submit(self, requests: Sequence[Request], history: History) -> list[Receipt | Failure]:
        """For each letter: its receipt once it is stored, or why it is refused, in which case nothing is stored.

        After a `StoreUnavailableError` any of them may be stored, so the caller repeats them under the same keys.
        """
        if not self._health.is_working("database"):
            raise StoreUnavailableError("the database is unavailable")
        refusals = await self._refusals(requests)
        if any(refusals):
            version = self._catalog.version
            await self._catalog.refresh()  # The template may be less than a second old.
            if self._catalog.version != version:
                refusals = await self._refusals(requests)
            for index, request in enumerate(requests):
                # Whatever has become of its template, a copy of a stored mail gets the ledger's answer.
                if refusals[index] and await _is_copy(request, history):
                    refusals[index] = None
        stored = [self._intake.record(each) for each, refusal in zip(requests, refusals, strict=True) if not refusal]
        try:
            async with asyncio.timeout(_PATIENCE):
                receipts = iter([await each for each in stored])
        except TimeoutError:
            raise StoreUnavailableError("the database did not answer in time") from None
        return [refusal or next(receipts) for refusal in refusals]

    async def _refusals(self, requests: Sequence[Request]) -> list[Failure | None]:
        clock = time.monotonic
        refusals, since = [], clock()
        for request in requests:
            refusals.append(self._refusal(request))
            if clock() - since > _LONGEST_STRETCH:
                await asyncio.sleep(0)
                since = clock()
        return refusals

    def _refusal(self, request: Request) -> Failure | None:
        assert isinstance(request.content, Letter)
        if failure := letter_problem(request, request.content):
            return failure
        try:
            self._composer.try_out(request, request.content)
        except DeliveryError as error:
            return error.failure
        return None


async def _is_copy(request: Request, history: History) -> bool:
    assert isinstance(request.content, Letter)
    if letter_problem(request, request.content):
        return False
    found = history.find(DeliveryFilter(service=request.service, search=request.key), _MOST_LOOKED_AT)
    return request.key in [each.idempotency_key async for each in found]
