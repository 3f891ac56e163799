"""Counting endings in memory, off the sending path."""

import time
from collections import Counter

from application.endings import Endings
from application.insight import HOUR, TallyKey
from application.intake import Intake
from application.records import Claim, Outcome, Receipt
from domain.copies import Meaning
from domain.deliveries import Status
from domain.requests import Request


class Tally:
    def __init__(self, intake: Intake, endings: Endings) -> None:
        self.unreported: Counter[TallyKey] = Counter()
        intake.listen(self._note_receipt)
        endings.listen(self._note_ending)

    def _note_receipt(self, request: Request, receipt: Receipt) -> None:
        if receipt.outcome and receipt.meaning is not Meaning.REPEAT:
            self._count(request.service, receipt.outcome.ending.status)

    def _note_ending(self, claim: Claim, outcome: Outcome) -> None:
        self._count(claim.request.service, outcome.ending.status)

    def _count(self, service: str, status: Status) -> None:
        if status is not Status.PENDING:
            self.unreported[int(time.time()) // HOUR * HOUR, service, status] += 1
