"""What it means when a key that the ledger already holds arrives again."""

from enum import Enum, auto

from domain.deliveries import UNDER_WAY, UNSUCCESSFUL, Status


class Meaning(Enum):
    FIRST = auto()
    """The key is new."""
    JOIN = auto()
    """The delivery is under way, and the copy shares its ending."""
    REPEAT = auto()
    """The delivery has ended, and the copy ends the same way."""
    CONFLICT = auto()
    """The key was reused for other content, which is not sent."""
    AFRESH = auto()
    """The delivery failed, and the copy starts it again with its own content."""


def meaning_of_copy(status: Status, *, same_content: bool, may_restart: bool) -> Meaning:
    """`may_restart` is false for a stream entry that is merely read again, and for HTTP, which has replay."""
    if status in UNSUCCESSFUL and may_restart:
        return Meaning.AFRESH
    if not same_content:
        return Meaning.CONFLICT
    return Meaning.JOIN if status in UNDER_WAY else Meaning.REPEAT
