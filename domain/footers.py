"""What a mail's category obliges it to say at the end."""

from dataclasses import dataclass

from domain.consent import Category
from domain.failures import DeliveryError, Reason


@dataclass(frozen=True, slots=True)
class Footer:
    """Plain text, which the renderer escapes."""

    text: str
    # The recipient's own, and also the mail's one-click link.
    unsubscribe_url: str | None = None
    postal_address: str | None = None


_HOW_TO_OPT_OUT = Footer("To stop these notifications, change the e-mail preferences in your account.")


def footer_for(category: Category, wording: str | None = None) -> Footer | None:
    """`wording` is the service's own way to say how to opt out."""
    if category is Category.MARKETING:
        raise DeliveryError(
            Reason.FOOTER_INCOMPLETE,
            "Marketing mail needs an unsubscribe link and a postal address, and this one has no link.",
        )
    if category is Category.NOTIFICATIONS:
        return Footer(wording) if wording else _HOW_TO_OPT_OUT
    return None
