"""Later news of a mail: a bounce or a complaint."""

from dataclasses import dataclass
from enum import StrEnum


class Kind(StrEnum):
    HARD = "hard"
    """The address is dead. Nothing less certain is hard."""
    SOFT = "soft"
    """It did not arrive, or not yet, for any other reason or in any doubt."""
    COMPLAINT = "complaint"
    NONE = "none"
    """No bad news: an automatic reply, a delivery receipt, an opened mail."""


@dataclass(frozen=True, slots=True)
class Report:
    """What a report says of one recipient."""

    # None where the report hides it, as complaints often do.
    recipient: str | None
    kind: Kind
    # The status and the diagnostic, as one scrubbed line.
    detail: str = ""
    # False for a delay: the relay is still trying.
    is_final: bool = True
    # The reported mail's Message-ID, and the id that the relay gave it, as far as the report shows them.
    message_id: str | None = None
    relay_id: str | None = None
