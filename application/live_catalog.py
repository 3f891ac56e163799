"""The catalog in memory, a second behind the database at most."""

import asyncio
from collections.abc import Sequence
from typing import NoReturn

from application.health import Health
from application.outlasting import every
from application.ports import CatalogStore, StoreUnavailableError
from domain.catalog import Catalog, Entry

_REFRESH_SECONDS = 1.0
# A database that hangs is reported long before the statement times out.
_SILENCE_SECONDS = 5.0


class LiveCatalog:
    def __init__(self, store: CatalogStore, built_in: Sequence[Entry], health: Health) -> None:
        self._store = store
        self._built_in = built_in
        self._health = health
        self.version = 0
        # What operators have saved, and that laid over the built-in entries.
        self.stored = Catalog()
        self.current = Catalog(built_in)

    async def refresh(self) -> None:
        """Being the one call that every process makes every second, this is also the database's health check."""
        alarm = asyncio.get_running_loop().call_later(
            _SILENCE_SECONDS, self._health.failing, "database", "the database is not answering"
        )
        try:
            version, changes = await self._store.changes_since(self.version)
        except StoreUnavailableError as error:
            self._health.failing("database", str(error))
            raise
        finally:
            alarm.cancel()
        self._health.working("database")
        if version > self.version:
            self.version = version
            self.stored = self.stored.with_entries(changes)
            self.current = self.over_built_in(self.stored)

    def over_built_in(self, stored: Catalog) -> Catalog:
        return Catalog([*self._built_in, *stored])

    async def keep_fresh(self) -> NoReturn:
        await every(_REFRESH_SECONDS, self.refresh)
