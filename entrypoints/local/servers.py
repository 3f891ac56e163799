"""The one launcher of throwaway servers: real programs, on loopback ports, in temporary folders.

with Redis() as redis:
    connect(redis.url)

broker, database = RabbitMQ(), PostgreSQL()
with running(broker, database):
    ...
"""

from entrypoints.local.inbox import Inbox
from entrypoints.local.postfix import Postfix
from entrypoints.local.postgresql import PostgreSQL
from entrypoints.local.processes import LaunchError
from entrypoints.local.rabbitmq import RabbitMQ
from entrypoints.local.redis import Redis
from entrypoints.local.server import Server, free_port, running

__all__ = ["Inbox", "LaunchError", "Postfix", "PostgreSQL", "RabbitMQ", "Redis", "Server", "free_port", "running"]
