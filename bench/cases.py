"""The races. Each is the first one with something changed."""

from dataclasses import dataclass
from typing import Literal

SMTP_CONNECTIONS = 10


@dataclass(frozen=True)
class Case:
    name: str
    description: str
    size: int = 20_000
    broker: Literal["rabbitmq", "redis"] = "rabbitmq"
    ledger: Literal["postgresql", "sqlite"] = "postgresql"
    delay_ms: int = 0
    results: bool = False
    starttls: bool = False
    dkim: bool = False
    attachment_bytes: int = 0


CASES = {
    case.name: case
    for case in (
        Case("near", "RabbitMQ to SMTP, no delay"),
        Case("far", "RabbitMQ to SMTP, 20 ms to the relay", size=5_000, delay_ms=20),
        Case("redis", "Redis Streams, with directory and consent", broker="redis"),
        Case("results", "RabbitMQ, with a result for each mail", results=True),
        Case("starttls", "RabbitMQ to SMTP over STARTTLS", starttls=True),
        Case("sqlite", "RabbitMQ to SMTP, ledger in SQLite", ledger="sqlite"),
        Case("dkim", "RabbitMQ to SMTP, signed with RSA-2048", size=10_000, dkim=True),
        Case("attachment", "RabbitMQ to SMTP, with a 1 MB attachment", size=500, attachment_bytes=1_000_000),
    )
}
DEFAULT_CASES = ("near", "far")
