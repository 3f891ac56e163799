"""Who may be sent what."""

from dataclasses import dataclass
from enum import StrEnum

from domain.failures import DeliveryError, Reason


class Category(StrEnum):
    TRANSACTIONAL = "transactional"
    NOTIFICATIONS = "notifications"
    MARKETING = "marketing"


@dataclass(frozen=True, slots=True)
class Recipient:
    """A person in the directory. Each opt-out and opt-in is a topic or a category."""

    user_id: str
    email: str
    name: str = ""
    language: str | None = None
    opted_out: frozenset[str] = frozenset()
    opted_in: frozenset[str] = frozenset()


def require_consent(recipient: Recipient | None, category: Category, topic: str | None) -> None:
    """`recipient` is None for an address that the directory does not know."""
    if category is Category.TRANSACTIONAL:
        return
    # Consent is typed into spreadsheets: "Marketing" must stop marketing as surely as "marketing".
    scopes = {category.value, (topic or category.value).casefold()}
    opted_out, opted_in = (recipient.opted_out, recipient.opted_in) if recipient else ((), ())
    if refused := sorted(scope for scope in opted_out if scope.casefold() in scopes):
        raise DeliveryError(Reason.OPTED_OUT, f"The recipient has opted out of {refused[0]}.")
    if category is Category.MARKETING and not any(scope.casefold() in scopes for scope in opted_in):
        raise DeliveryError(Reason.NOT_OPTED_IN, "The recipient has not opted in to marketing.")
