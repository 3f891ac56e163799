"""When a channel that is down gets its next test."""

from dataclasses import dataclass

from domain.failures import Failure, Reason

# A hiccup costs a tenth of a second; a long outage is noticed to have ended within five.
_FIRST_PAUSE = 0.1
_LONGEST_PAUSE = 3.0
# Providers lock an account that keeps offering a wrong password.
_LOGIN_PAUSE = 60.0


@dataclass(frozen=True, slots=True)
class Outage:
    failure: Failure
    pause: float
    retest_at: float

    @property
    def forbids_early_test(self) -> bool:
        return self.failure.reason in (Reason.LOGIN_REFUSED, Reason.THROTTLED)


def outage_after(failure: Failure, previous: Outage | None, now: float) -> Outage:
    # Every mail that the outage turns away is given its failure, and those certainly did not arrive.
    if failure.reason is Reason.OUTCOME_UNKNOWN:
        failure = Failure(Reason.CONNECTION_LOST, "The SMTP server did not answer the end of an earlier mail.")
    if failure.reason is Reason.LOGIN_REFUSED:
        pause = _LOGIN_PAUSE
    else:
        pause = min(previous.pause * 2, _LONGEST_PAUSE) if previous else _FIRST_PAUSE
    return Outage(failure, pause, now + pause)
