"""Saving any number of rows in one transaction, with little in memory."""

from collections.abc import Callable, Iterable, Sized
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

from sqlalchemy import Connection, Executable

from adapters.outbound.database.sql import batch_of

Item = TypeVar("Item")

STEP = 10_000


def save_in_steps(
    connection: Connection, upsert: Executable, items: Iterable[Item], rows_of: Callable[[list[Item]], Sized]
) -> int:
    """Gives the number of rows. While the database saves one step, another thread reads the next from `items`."""
    remaining, saved = iter(items), 0

    def read() -> tuple[dict[str, object], bool]:
        nonlocal saved
        step = list(islice(remaining, STEP))
        saved += len(rows := rows_of(step))
        return batch_of(rows), len(step) == STEP

    rows, has_more = read()
    if has_more:
        if connection.dialect.name == "postgresql":
            # A reader gives nothing while it passes over repeats, or looks for further problems after the first.
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '10min'")
        with ThreadPoolExecutor(1, "import-reader") as reader:
            while has_more:
                following = reader.submit(read)
                connection.execute(upsert, rows)
                rows, has_more = following.result()
    connection.execute(upsert, rows)
    return saved
