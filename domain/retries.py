"""What follows an attempt."""

from dataclasses import dataclass

from domain.deliveries import Status
from domain.failures import DECLINES, PERMANENT, REJECTIONS, Failure, Reason


@dataclass(frozen=True, slots=True)
class Verdict:
    status: Status
    failure: Failure | None = None
    # When a pending delivery is next tried.
    due_at: float | None = None
    spends_attempt: bool = True

    @property
    def may_have_arrived(self) -> bool:
        return self.failure is not None and self.failure.reason is Reason.OUTCOME_UNKNOWN


SENT = Verdict(Status.SENT)


def wait(failure: Failure | None, now: float) -> Verdict:
    """Back to the end of the queue, with every attempt intact."""
    return Verdict(Status.PENDING, failure, due_at=now, spends_attempt=False)


@dataclass(frozen=True, slots=True)
class RetryPolicy:
    # 0 tries for ever.
    max_attempts: int
    delay: float

    def after(self, failure: Failure, attempt: int, now: float) -> Verdict:
        """The verdict on attempt number `attempt`, counted from 1."""
        if failure.reason in DECLINES:
            return Verdict(Status.DECLINED, failure)
        if failure.reason in REJECTIONS:
            return Verdict(Status.REJECTED, failure)
        if failure.reason in PERMANENT or 0 < self.max_attempts <= attempt:
            return Verdict(Status.FAILED, failure)
        return Verdict(Status.PENDING, failure, due_at=now + self.delay)
