"""The catalog: everything that operators set up, as one immutable value."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from domain.channels import Channel
from domain.consent import Category
from domain.failures import DeliveryError, Reason
from domain.templates import Template


@dataclass(frozen=True, slots=True)
class Service:
    name: str
    default_language: str = "en"
    # How its notifications say to opt out, in place of the standard sentence.
    opt_out_text: str | None = None
    # Its own recipient directory, in place of the built-in table. Holds `{user_id}`.
    directory_url: str | None = None
    directory_token: str | None = field(default=None, repr=False)
    directory_token_env: str | None = None


@dataclass(frozen=True, slots=True)
class Route:
    service: str
    event: str
    template: str
    category: Category
    topic: str | None = None


Entry = Service | Channel | Template | Route
Kind = TypeVar("Kind", Service, Channel, Template, Route)
# The kind of entry, its service, and what names it within that service.
Identity = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Removal:
    identity: Identity


def identity(entry: Entry | Removal) -> Identity:
    match entry:
        case Removal():
            return entry.identity
        case Service():
            return ("service", entry.name)
        case Channel():
            return ("channel", entry.service, entry.name)
        case Template():
            return ("template", entry.service, entry.key, entry.language)
        case Route():
            return ("route", entry.service, entry.event)


def describe(entry: Entry | Removal) -> str:
    kind, *names = identity(entry)
    return f"{kind} {'/'.join(names)}"


class Catalog:
    """Of two entries with one identity, the later one counts."""

    def __init__(self, entries: Iterable[Entry | Removal] = ()) -> None:
        latest = {identity(entry): entry for entry in entries}
        self._entries = {name: entry for name, entry in latest.items() if not isinstance(entry, Removal)}
        self._channels: dict[str, list[Channel]] = {}
        active = (entry for entry in self if isinstance(entry, Channel) and entry.active)
        for channel in sorted(active, key=lambda channel: (channel.priority, channel.name)):
            self._channels.setdefault(channel.service, []).append(channel)

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._entries.values())

    def get(self, wanted: Identity) -> Entry | None:
        return self._entries.get(wanted)

    def with_entries(self, entries: Iterable[Entry | Removal]) -> "Catalog":
        return Catalog([*self, *entries])

    def all_of(self, kind: type[Kind], service: str | None = None) -> list[Kind]:
        """In the order of their names."""
        named = (item for item in self._entries.items() if service in (None, item[0][1]))
        return [entry for _, entry in sorted(named) if isinstance(entry, kind)]

    def service_names(self) -> list[str]:
        """Naming a service anywhere creates it."""
        return sorted({name[1] for name in self._entries})

    def service(self, name: str) -> Service:
        found = self._entries.get(("service", name))
        return found if isinstance(found, Service) else Service(name)

    def channels(self, service: str) -> list[Channel]:
        """The active ones, in the order to try them."""
        return self._channels.get(service, [])

    def template(self, service: str, key: str, languages: Iterable[str]) -> Template:
        """The first of `languages` that the template exists in, each matched exactly."""
        tried = []
        for language in languages:
            found = self._entries.get(("template", service, key, language))
            if isinstance(found, Template):
                return found
            tried.append(repr(language))
        raise DeliveryError(
            Reason.TEMPLATE_NOT_FOUND,
            f"Service {service!r} has no template {key!r} in language {' or '.join(dict.fromkeys(tried))}.",
        )

    def route(self, service: str, event: str) -> Route:
        found = self._entries.get(("route", service, event))
        if not isinstance(found, Route):
            raise DeliveryError(Reason.NO_ROUTE, f"Service {service!r} has no route for event {event!r}.")
        return found

    def category_mismatches(self) -> Iterator[tuple[Route, Template]]:
        versions: dict[tuple[str, str], list[Template]] = {}
        for entry in self:
            if isinstance(entry, Template):
                versions.setdefault((entry.service, entry.key), []).append(entry)
        for route in self:
            if isinstance(route, Route):
                for template in versions.get((route.service, route.template), ()):
                    if template.category is not route.category:
                        yield route, template


def explain_mismatch(route: Route, template: Template) -> str:
    return (
        f"The {describe(route)} has category {route.category.value!r}, but the {describe(template)} has "
        f"{template.category.value!r}. Give both the same category: it decides the footer and the consent rule."
    )
