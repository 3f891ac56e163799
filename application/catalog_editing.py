"""Changing the catalog: all or nothing, and only into a state that can send."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, fields

from application.live_catalog import LiveCatalog
from application.ports import CatalogStore, Renderer, StaleCatalogError
from domain.catalog import Entry, describe, explain_mismatch, identity
from domain.entry_rules import entry_problems
from domain.templates import Template


class InvalidCatalogError(Exception):
    def __init__(self, problems: list[str]) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems


@dataclass(frozen=True, slots=True)
class Change:
    before: Entry | None
    after: Entry

    @property
    def changed_fields(self) -> list[str]:
        """Names alone, since a value may be a password."""
        if self.before is None:
            return []
        names = (field.name for field in fields(self.after) if field.compare)
        return [name for name in names if getattr(self.before, name) != getattr(self.after, name)]


class CatalogEditor:
    def __init__(self, store: CatalogStore, catalog: LiveCatalog, renderer: Renderer) -> None:
        self._store = store
        self._catalog = catalog
        self._renderer = renderer

    async def check(self, entries: Sequence[Entry]) -> list[Change]:
        """What `apply` would change. Raises `InvalidCatalogError` with every problem at once."""
        await self._catalog.refresh()
        stored = self._catalog.stored
        changes = [Change(before, entry) for entry in entries if (before := stored.get(identity(entry))) != entry]
        problems = [
            f"{describe(change.after)}: {problem}" for change in changes for problem in self._problems(change.after)
        ]
        outcome = self._catalog.current.with_entries(entries)
        problems += [explain_mismatch(route, template) for route, template in outcome.category_mismatches()]
        if problems:
            raise InvalidCatalogError(problems)
        return changes

    async def apply(self, entries: Sequence[Entry]) -> list[Change]:
        """Adds and updates. What `entries` does not name is left alone."""
        while changes := await self.check(entries):
            try:
                await self._store.save([change.after for change in changes], self._catalog.version, time.time())
            except StaleCatalogError:
                continue
            await self._catalog.refresh()
            break
        return changes

    async def add_missing(self, entries: Sequence[Entry]) -> list[Change]:
        await self._catalog.refresh()
        return await self.apply([entry for entry in entries if self._catalog.stored.get(identity(entry)) is None])

    def _problems(self, entry: Entry) -> list[str]:
        in_body = self._renderer.problems(entry) if isinstance(entry, Template) else []
        return [*entry_problems(entry), *map(str, in_body)]
