"""Running a unit of work on either database.

Units of work are plain functions of a connection. PostgreSQL runs one in a greenlet, and SQLite in a thread:
either way the event loop pays for one hop, not one for each statement.
"""

import asyncio
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from enum import Enum, auto
from pathlib import Path
from typing import Protocol, TypeVar

from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.ext.asyncio import create_async_engine
from sqlalchemy.util import greenlet_spawn

Answer = TypeVar("Answer")

SESSION_SETTINGS = {
    # A plan made for a new, empty ledger would go on scanning it as it grows.
    "plan_cache_mode": "force_custom_plan",
    # The planner takes any group for a hundred rows, and would rather scan a young ledger than look that many up.
    "enable_seqscan": "off",
    # The queue's indexes hold mostly dead rows, which only a plain index scan learns to skip.
    "enable_bitmapscan": "off",
    "jit": "off",
    # A frozen worker must not keep the others from their rows.
    "idle_in_transaction_session_timeout": "10s",
}

_SQLITE_READERS = 3


class Access(Enum):
    READ = auto()
    ONE_WRITE = auto()
    TRANSACTION = auto()


class Driver(Protocol):
    dialect: str

    async def run(self, work: Callable[[Connection], Answer], access: Access) -> Answer: ...

    async def close(self) -> None: ...


class PostgreSQLDriver:
    dialect = "postgresql"

    def __init__(self, url: str) -> None:
        self._autocommit = create_async_engine(
            "postgresql+asyncpg://",
            connect_args={"timeout": 5, "command_timeout": 30, **_connection_options(url)},
            isolation_level="AUTOCOMMIT",
            pool_size=8,
            max_overflow=4,
            pool_use_lifo=True,
            hide_parameters=True,
        )
        self._transactional = self._autocommit.sync_engine.execution_options(isolation_level="READ COMMITTED")

    async def run(self, work: Callable[[Connection], Answer], access: Access) -> Answer:
        # The asynchronous facade would enter a greenlet to connect, another to work, and a task to let go.
        return await greenlet_spawn(self._run, work, access)

    def _run(self, work: Callable[[Connection], Answer], access: Access) -> Answer:
        is_transaction = access is Access.TRANSACTION
        with self._transactional.begin() if is_transaction else self._autocommit.sync_engine.connect() as connection:
            return work(connection)

    async def close(self) -> None:
        await self._autocommit.dispose()


class SQLiteDriver:
    dialect = "sqlite"

    def __init__(self, path: Path) -> None:
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)), connect_args={"timeout": 30}, hide_parameters=True
        )
        event.listen(self._engine, "connect", _prepare_sqlite)
        self._writer = ThreadPoolExecutor(1, "sqlite-writer")
        self._readers = ThreadPoolExecutor(_SQLITE_READERS, "sqlite-reader")

    async def run(self, work: Callable[[Connection], Answer], access: Access) -> Answer:
        threads = self._readers if access is Access.READ else self._writer
        return await asyncio.get_running_loop().run_in_executor(threads, self._run, work, access)

    async def close(self) -> None:
        for threads in (self._writer, self._readers):
            await asyncio.to_thread(threads.shutdown)
        self._engine.dispose()

    def _run(self, work: Callable[[Connection], Answer], access: Access) -> Answer:
        with self._engine.begin() as connection:
            if access is Access.TRANSACTION:
                # A transaction that reads before it writes would otherwise fail rather than wait its turn.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            return work(connection)


def _connection_options(url: str) -> dict[str, object]:
    address, _, query = url.partition("?")
    options = query.split("&")
    # The rest is handed over whole, so that the driver reads sslmode and its kin as libpq would.
    for_driver = "&".join(each for each in options if each.lower() not in ("pgbouncer=true", "pgbouncer=false"))
    dsn, name = f"{address}?{for_driver}", {"application_name": "postbridge"}
    if "pgbouncer=true" not in map(str.lower, options):
        return {"dsn": dsn, "server_settings": name | SESSION_SETTINGS}
    # Each transaction may get another server connection, so no statement is kept or named. PgBouncer refuses the
    # session's settings at start-up: they belong on the role.
    uncached = {"statement_cache_size": 0, "prepared_statement_cache_size": 0}
    return {"dsn": dsn, "server_settings": name, "prepared_statement_name_func": lambda: "", **uncached}


def _prepare_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None
    connection.execute("PRAGMA journal_mode = WAL")
    # A broker's message is acknowledged on the strength of a commit, so the commit must survive a power cut.
    connection.execute("PRAGMA synchronous = FULL")
