"""A channel: one SMTP account that a service sends through."""

from dataclasses import dataclass, field
from enum import StrEnum


class Tls(StrEnum):
    NONE = "none"
    STARTTLS = "starttls"
    TLS = "tls"


@dataclass(frozen=True, slots=True)
class Channel:
    service: str
    name: str
    host: str
    port: int
    from_email: str
    tls: Tls = Tls.STARTTLS
    from_name: str | None = None
    reply_to: str | None = None
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    # The environment variable that the password was read from, so that an export can name it.
    password_env: str | None = None
    # Per worker.
    connections: int = 10
    active: bool = True
    # The lowest number is tried first.
    priority: int = 1
    daily_limit: int | None = None
    monthly_limit: int | None = None

    @property
    def has_quota(self) -> bool:
        return self.daily_limit is not None or self.monthly_limit is not None
