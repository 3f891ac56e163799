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


CASES = {
    case.name: case
    for case in (
        Case("near", "RabbitMQ to SMTP, no delay"),
        Case("far", "RabbitMQ to SMTP, 20 ms to the relay", size=5_000, delay_ms=20),
        Case("redis", "Redis Streams, with directory and consent", broker="redis"),
        Case("results", "RabbitMQ, with a result for each mail", results=True),
        Case("starttls", "RabbitMQ to SMTP over STARTTLS", starttls=True),
        Case("sqlite", "RabbitMQ to SMTP, ledger in SQLite", ledger="sqlite"),
    )
}
DEFAULT_CASES = ("near", "far")
