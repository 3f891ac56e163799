"""Who changed what."""

from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True, slots=True)
class AuditEntry:
    """Reads as a sentence: actor, action, subject. It holds no secret, variable or recipient's address."""

    at: float
    actor: str
    action: str
    subject: str
    detail: str = ""
    id: int = 0


class AuditLog(Protocol):
    async def record(self, actor: str, action: str, subject: str, detail: str = "") -> None: ...

    async def page(self, before: int | None, limit: int) -> list[AuditEntry]:
        """Newest first, beginning below that id."""
