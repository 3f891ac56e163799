"""A mail that is ready to leave."""

from dataclasses import dataclass

from domain.templates import Rendered


@dataclass(frozen=True, slots=True)
class Mail:
    # The part of the Message-ID before the "@". Every attempt at the same content has the same one.
    message_id: str
    # Passes `domain.addresses.address_problem`; an international domain is still in Unicode.
    to_email: str
    # Any text at all.
    to_name: str
    content: Rendered
