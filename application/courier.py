"""One attempt at one delivery, from its claim to its record."""

import random
import time
from collections.abc import Mapping

import structlog

from application.composing import Composer
from application.endings import Endings
from application.group_commit import GroupCommit
from application.journal import about, note_settlement
from application.lane import Lane
from application.lease import Lease
from application.outlasting import until_stored
from application.ports import Ledger, StoreUnavailableError, WithdrawnError
from application.records import Claim, Outcome, Particulars, Settlement
from application.trials import Trials
from domain.deliveries import Ending, Status
from domain.failures import CHANNEL_FAULTS, DeliveryError, Failure, Reason
from domain.requests import Source
from domain.retries import SENT, RetryPolicy, Verdict, wait

log = structlog.get_logger()

_NO_CHANNEL = Failure(Reason.NO_CHANNEL, "The service has no active channel.")
_INTERNAL_ERROR = Failure(Reason.INTERNAL_ERROR, "Postbridge met an unexpected error; its log has the trace.")


class Courier:
    def __init__(
        self, composer: Composer, ledger: Ledger, lease: Lease, endings: Endings, policies: Mapping[Source, RetryPolicy]
    ) -> None:
        self._composer = composer
        self._ledger = ledger
        self._lease = lease
        self._endings = endings
        self._policies = policies
        self._settlements = GroupCommit(self._write)
        self._trials = Trials(ledger)
        self.is_stopping = False

    async def attempt(self, claim: Claim, lane: Lane) -> Verdict:
        particulars = Particulars()
        try:
            draft = await self._composer.draft(claim.request, particulars)
            failure, mail = _NO_CHANNEL, None
            for outlet in lane.outlets:
                async with outlet.slots:
                    if self.is_stopping or not self._lease.covers(claim.fence):
                        raise WithdrawnError
                    mail = mail or await self._trials.render(claim, lambda: self._composer.render(draft, claim.mail_id))
                    insist = lane.is_blocked and lane.is_probing(claim.delivery_id)
                    try:
                        await outlet.send(mail, particulars, lambda: self._lease.covers(claim.fence), insist=insist)
                    except DeliveryError as error:
                        failure = error.failure
                        if failure.reason in CHANNEL_FAULTS and failure.reason is not Reason.OUTCOME_UNKNOWN:
                            continue
                        break
                    # The relay has the mail. From here on only the recording is repeated.
                    return await self._settle(Settlement(claim, SENT, particulars))
            verdict = self._after(failure, claim, lane)
        except DeliveryError as error:
            verdict = self._after(error.failure, claim, lane)
        except (WithdrawnError, StoreUnavailableError):
            verdict = wait(None, time.time())
        except Exception:
            log.exception("attempt_crashed", delivery=claim.delivery_id, **about(claim.request))
            verdict = self._after(_INTERNAL_ERROR, claim, lane)
        return await self._settle(Settlement(claim, verdict, particulars))

    def _after(self, failure: Failure, claim: Claim, lane: Lane) -> Verdict:
        now = time.time()
        spared = failure.reason in CHANNEL_FAULTS and not lane.charge_for_outage(claim.delivery_id)
        # A mail that may have arrived always pays: its attempts are what bounds its repeats.
        if spared and failure.reason is not Reason.OUTCOME_UNKNOWN:
            return wait(failure, now)
        policy = self._policies[claim.request.origin.source]
        return policy.after(failure, claim.attempts_spent + 1, now, age=now - claim.started_at, chance=random.random())

    async def _settle(self, settlement: Settlement) -> Verdict:
        """Never raises, so that a fault in the recording is never taken for a failed send."""
        claim, verdict = settlement.claim, settlement.verdict
        try:
            recorded = await self._settlements.submit(settlement)
        except Exception:
            log.exception("recording_crashed", delivery=claim.delivery_id, **about(claim.request))
            return verdict
        note_settlement(settlement)
        if not recorded:
            log.warning("claim_outdated", delivery=claim.delivery_id, **about(claim.request))
        elif verdict.status is not Status.PENDING:
            ending = Ending(verdict.status, verdict.failure)
            self._endings.ended_here(claim, Outcome(claim.delivery_id, claim.round, ending, claim.attempts_spent + 1))
        return verdict

    async def _write(self, settlements: list[Settlement]) -> list[bool]:
        return await until_stored(lambda: self._ledger.settle(settlements, time.time()))
