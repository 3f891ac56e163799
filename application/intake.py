"""Record first: every request is in the ledger before anything else happens to it."""

import asyncio
import time
from dataclasses import replace

from application.dispatcher import Dispatcher
from application.group_commit import GroupCommit
from application.journal import note_receipt
from application.lease import Lease
from application.live_catalog import LiveCatalog
from application.outlasting import until_stored
from application.ports import Ledger
from application.records import Arrival, Receipt
from application.tally import Tally
from domain.addresses import address_problem
from domain.copies import Meaning
from domain.entry_rules import MAX_NAME_LENGTH
from domain.failures import DeliveryError, Failure, Reason
from domain.requests import Event, Invalid, Letter, Request


class Intake:
    def __init__(
        self, ledger: Ledger, lease: Lease, dispatcher: Dispatcher, catalog: LiveCatalog, tally: Tally
    ) -> None:
        self._ledger = ledger
        self._lease = lease
        self._dispatcher = dispatcher
        self._catalog = catalog
        self._tally = tally
        self._commits = GroupCommit(self._record)

    def record(self, request: Request) -> asyncio.Future[Receipt]:
        """Resolves once the request is stored, however long the database is away."""
        return self._commits.submit(_checked(request))

    async def _record(self, requests: list[Request]) -> list[Receipt]:
        receipts = await until_stored(lambda: self._accept(requests))
        for index, (request, receipt) in enumerate(zip(requests, receipts, strict=True)):
            if receipt.meaning is Meaning.CONFLICT and isinstance(request.content, Invalid) and request.key:
                # An invalid message is kept even where its key is taken, and leaves that delivery alone.
                [receipts[index]] = await self._record([replace(request, key="")])
            else:
                note_receipt(request, receipt)
                self._tally.note_receipt(request, receipt)
        return receipts

    async def _accept(self, requests: list[Request]) -> list[Receipt]:
        if any(isinstance(request.content, Event) and self._rejection(request) for request in requests):
            await self._catalog.refresh()  # The missing route may be less than a second old.
        fence = self._lease.next_fence()
        arrivals = [self._arrival(request, may_claim=fence is not None) for request in requests]
        try:
            receipts = await self._ledger.accept(arrivals, fence, time.time())
        except Exception:
            if fence:
                self._lease.doubt(fence)
            raise
        else:
            for request, receipt in zip(requests, receipts, strict=True):
                if receipt.claim:
                    self._dispatcher.start(receipt.claim)
                elif receipt.meaning in (Meaning.FIRST, Meaning.AFRESH) and not receipt.outcome:
                    self._dispatcher.wake(request.service)
            return receipts
        finally:
            for arrival in arrivals:
                if arrival.claim:
                    self._dispatcher.unreserve(arrival.request.service)

    def _arrival(self, request: Request, *, may_claim: bool) -> Arrival:
        if rejection := self._rejection(request):
            return Arrival(request, rejection)
        template = None
        if isinstance(request.content, Event):
            template = self._catalog.current.route(request.service, request.content.type).template
        return Arrival(request, claim=may_claim and self._dispatcher.reserve(request.service), template=template)

    def _rejection(self, request: Request) -> Failure | None:
        if isinstance(request.content, Invalid):
            return request.content.failure
        if isinstance(request.content, Event):
            try:
                self._catalog.current.route(request.service, request.content.type)
            except DeliveryError as error:
                return error.failure
        return None


def _checked(request: Request) -> Request:
    if len(request.service) > MAX_NAME_LENGTH:
        # No service has such a name, and whole it may not fit into the ledger's indexes.
        failure = Failure(Reason.TOO_LARGE, f"The service's name is longer than {MAX_NAME_LENGTH} characters.")
        shortened = f"{request.service[:MAX_NAME_LENGTH]}..."
        return replace(request, service=shortened, content=Invalid(failure, request.template))
    if isinstance(request.content, Letter) and (problem := address_problem(request.content.email)):
        failure = Failure(Reason.INVALID_ADDRESS, f"The recipient's address {problem}.")
        return replace(request, content=Invalid(failure, request.content.template))
    return request
