"""Changing the catalog: all or nothing, and only into a state that can send."""

import time
from collections.abc import Sequence
from contextlib import suppress

from application.live_catalog import LiveCatalog
from application.ports import CatalogStore, Renderer, StaleCatalogError
from application.records import Change, Revision
from domain.catalog import Entry, Identity, Removal, describe, explain_mismatch, identity
from domain.entry_rules import entry_problems
from domain.templates import Template


class InvalidCatalogError(Exception):
    def __init__(self, problems: list[str]) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems


class EditConflictError(Exception):
    """Somebody saved the entry after this editor opened it."""

    def __init__(self, latest: Revision) -> None:
        super().__init__(f"{latest.saved_by} saved revision {latest.number} in the meantime.")
        self.latest = latest


class CatalogEditor:
    """`actor` names who is editing, for the audit log."""

    def __init__(self, store: CatalogStore, catalog: LiveCatalog, renderer: Renderer) -> None:
        self._store = store
        self._catalog = catalog
        self._renderer = renderer

    async def check(self, entries: Sequence[Entry | Removal]) -> list[Change]:
        """What `apply` would change. Raises `InvalidCatalogError` with every problem at once."""
        await self._catalog.refresh()
        return self._plan(entries)

    async def apply(self, entries: Sequence[Entry | Removal], actor: str) -> list[Change]:
        """What `entries` does not name is left alone."""
        return await self._save(entries, actor, None)

    async def edit(self, entry: Entry | Removal, based_on: int, actor: str) -> list[Change]:
        """Saves one entry, unless it has been saved since revision `based_on`. For a new entry that is 0."""
        return await self._save([entry], actor, based_on)

    async def add_missing(self, entries: Sequence[Entry], actor: str) -> list[Change]:
        await self._catalog.refresh()
        return await self.apply([each for each in entries if self._catalog.stored.get(identity(each)) is None], actor)

    async def revisions(self, of: Identity, limit: int = 100) -> list[Revision]:
        """Newest first. A built-in entry has none until it is overridden."""
        return await self._store.revisions(of, limit)

    def problems(self, entry: Entry) -> list[str]:
        """Those of the entry taken alone. Each begins with the name of its field."""
        in_body = self._renderer.problems(entry) if isinstance(entry, Template) else []
        return [*entry_problems(entry), *map(str, in_body)]

    async def _save(self, entries: Sequence[Entry | Removal], actor: str, based_on: int | None) -> list[Change]:
        while changes := await self.check(entries):
            version = self._catalog.version
            if based_on is not None:
                for latest in await self.revisions(identity(entries[0]), 1):
                    if latest.number != based_on and (based_on or latest.entry):
                        raise EditConflictError(latest)
            with suppress(StaleCatalogError):
                await self._store.save(changes, version, actor, time.time())
                await self._catalog.refresh()
                break
        return changes

    def _plan(self, entries: Sequence[Entry | Removal]) -> list[Change]:
        changes, problems = [], []
        for entry in entries:
            before, after = self._catalog.stored.get(identity(entry)), None if isinstance(entry, Removal) else entry
            if before != after:
                changes.append(Change(before, entry))
                problems += [f"{describe(entry)}: {problem}" for problem in (self.problems(after) if after else ())]
        outcome = self._catalog.over_built_in(self._catalog.stored.with_entries(entries))
        problems += [explain_mismatch(route, template) for route, template in outcome.category_mismatches()]
        if problems:
            raise InvalidCatalogError(problems)
        return changes
