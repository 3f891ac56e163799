"""Who may do what."""

from dataclasses import dataclass
from enum import StrEnum

SHORTEST_PASSWORD = 12
LONGEST_PASSWORD = 1000


class Role(StrEnum):
    ADMIN = "admin"
    READ_ONLY = "read-only"


@dataclass(frozen=True, slots=True)
class User:
    name: str
    role: Role


@dataclass(frozen=True, slots=True)
class ApiKey:
    """It reaches one service's data and no other's. It can send and read deliveries; managing allows the rest."""

    # Not secret: it is also the start of the key, so that a key in hand can be matched to its record.
    id: str
    service: str
    can_manage: bool
    label: str
    created_at: float
    revoked_at: float | None = None


def password_problem(password: str) -> str | None:
    if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
        return f"A password needs {SHORTEST_PASSWORD} to {LONGEST_PASSWORD:,} characters."
    return None
