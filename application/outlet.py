"""One channel, as this worker sees it."""

import asyncio
import time
from collections.abc import Callable
from datetime import date

import structlog

from application.group_commit import GroupCommit
from application.pacer import Pacer
from application.ports import MailTransport, StoreUnavailableError, UsageCounters
from application.records import Particulars
from application.slots import Slots
from domain.channels import Channel
from domain.failures import CHANNEL_FAULTS, DeliveryError, Failure, Reason
from domain.mail import Mail
from domain.outages import Outage, outage_after
from domain.pacing import THROTTLING_PATIENCE, gap_after_success, gap_after_throttling
from domain.quotas import day_of, quota_failure

log = structlog.get_logger()

# One mail on the wire, one whose envelope rides behind it, and one being recorded. It is also the most that a
# crash can repeat.
_UNRECORDED_PER_CONNECTION = 3
# A waiting mail is the better test, so it gets this long to turn up before a bare connection is tried.
_PROBE_GRACE = 0.5
# A test that hangs, as a mail may for minutes after its dot, holds up the next one for no longer than this.
_TEST_SECONDS = 5.0


class Outlet:
    """Knows whether the channel is up, keeps to its quota, and bounds the mail that is sent but unrecorded."""

    def __init__(self, channel: Channel, transport: MailTransport, usage: UsageCounters) -> None:
        self.channel = channel
        self.outage: Outage | None = None
        # Held from before a mail is sent until it is recorded.
        self.slots = Slots(_UNRECORDED_PER_CONNECTION * channel.connections)
        self.pacer = Pacer(channel, usage)
        self._throttled_since: float | None = None
        self._transport = transport
        self._usage = usage
        self._reservations = GroupCommit(self._reserve)
        self._under_test_until = 0.0
        self._probe: asyncio.Task[None] | None = None

    def is_due_for_test(self, now: float) -> bool:
        return self.outage is not None and now >= max(self.outage.retest_at, self._under_test_until)

    def is_merely_slow(self, now: float) -> bool:
        """Its relay is throttling us, and has taken mail lately or has only just begun to."""
        # A refusal can come in after another mail's success has ended the outage.
        is_throttled = self.outage.failure.reason is Reason.THROTTLED if self.outage else self.pacer.gap > 0
        return is_throttled and now - (self._throttled_since or now) < THROTTLING_PATIENCE

    async def send(
        self, mail: Mail, particulars: Particulars, permitted: Callable[[], bool], *, insist: bool = False
    ) -> None:
        """While the channel is down, only a mail that `insist`s or comes when a test is due reaches it."""
        particulars.channel = self.channel.name
        outage = self.outage
        if outage:
            if not self.is_due_for_test(time.time()) and (not insist or outage.forbids_early_test):
                raise DeliveryError(outage.failure.reason, outage.failure.detail)
            self._under_test_until = time.time() + _TEST_SECONDS
        try:
            if self.channel.has_quota:
                await self._take_quota(particulars)
            particulars.relay_reply = await self._transport.send(self.channel, mail, permitted)
        except DeliveryError as error:
            self._learn(error.failure, outage)
            raise
        else:
            self._learn(None, outage)
            self.pacer.gap, self._throttled_since = gap_after_success(self.pacer.gap), None
        finally:
            if outage:
                self._under_test_until = 0.0

    def probe_if_overdue(self, now: float) -> None:
        if self.outage and self.is_due_for_test(now - _PROBE_GRACE):
            self._under_test_until = now + _TEST_SECONDS
            self._probe = asyncio.create_task(self._run_probe(self.outage))

    async def _run_probe(self, outage: Outage) -> None:
        try:
            if outage.failure.reason is not Reason.QUOTA_EXCEEDED:
                await self._transport.probe(self.channel)
            elif not await self._usage.has_room(self.channel, day_of(time.time())):
                raise DeliveryError(outage.failure.reason, outage.failure.detail)
        except DeliveryError as error:
            self._learn(error.failure, outage)
        except StoreUnavailableError:
            self._learn(outage.failure, outage)
        else:
            self._learn(None, outage)
        finally:
            self._under_test_until = 0.0

    def _learn(self, failure: Failure | None, outage_at_start: Outage | None) -> None:
        if self.outage is not outage_at_start:
            return  # A mail that left before the channel's state changed brings no news of it.
        where = {"service": self.channel.service, "channel": self.channel.name} if failure or self.outage else {}
        if failure and failure.reason in CHANNEL_FAULTS:
            is_throttled = failure.reason is Reason.THROTTLED
            if is_throttled:
                self._throttled_since = self._throttled_since or time.time()
                if not (self.outage and self.pacer.gap):
                    self.pacer.gap = gap_after_throttling(self.pacer.gap)
            if not self.outage:
                write, event = (log.warning, "channel_throttled") if is_throttled else (log.error, "channel_down")
                write(event, **where, reason=failure.reason.value, detail=failure.loggable_detail)
            self.outage = outage_after(failure, self.outage, time.time())
        elif self.outage:
            log.info("channel_up", **where)
            self.outage = None

    async def _take_quota(self, particulars: Particulars) -> None:
        day = await self._reservations.submit(None)
        if day is None:
            failure = quota_failure(self.channel)
            raise DeliveryError(failure.reason, failure.detail)
        particulars.reservations += ((self.channel.name, day),)

    async def _reserve(self, wanted: list[None]) -> list[date | None]:
        day = day_of(time.time())
        granted = await self._usage.reserve(self.channel, len(wanted), day)
        return [day if place < granted else None for place in range(len(wanted))]
