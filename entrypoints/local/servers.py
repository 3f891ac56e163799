"""The one launcher of throwaway servers: real programs, on loopback ports, in temporary folders.

with Redis() as redis:
    connect(redis.url)

broker, database = RabbitMQ(), PostgreSQL()
with running(broker, database):
    ...
"""

from entrypoints.local.inbox import Inbox
from entrypoints.local.pgbouncer import PgBouncer
from entrypoints.local.postfix import Postfix
from entrypoints.local.postgresql import PostgreSQL
from entrypoints.local.processes import LaunchError
from entrypoints.local.rabbitmq import RabbitMQ
from entrypoints.local.redis import Redis, Valkey
from entrypoints.local.server import Certificate, Server, free_port, running

__all__ = [
    "Certificate",
    "Inbox",
    "LaunchError",
    "PgBouncer",
    "Postfix",
    "PostgreSQL",
    "RabbitMQ",
    "Redis",
    "Server",
    "Valkey",
    "free_port",
    "running",
]
