"""The form of each kind of catalog entry. A further field is one line here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from adapters.inbound.admin.fields import Field
from domain.catalog import Entry, Route, Service
from domain.channels import Channel, Tls
from domain.consent import Category
from domain.templates import Template


@dataclass(frozen=True, slots=True)
class Secret:
    """It is never shown, and never goes to a place that it was not typed for."""

    name: str
    # Where an entry sends it, or None if the entry has no use for one.
    destination: Callable[[Any], object]
    # As in "since … changed".
    destination_in_words: str


@dataclass(frozen=True, slots=True)
class Kind:
    name: str
    blank: Entry
    # The fields of its identity, which are fixed once it exists.
    naming: tuple[str, ...]
    sections: Mapping[str, tuple[Field, ...]]
    secret: Secret | None = None
    page: str = "entry"

    @property
    def path(self) -> str:
        return f"/admin/{self.name}s"

    @property
    def fields(self) -> list[Field]:
        return [field for section in self.sections.values() for field in section]


def _login(channel: Channel) -> object:
    return (channel.host, channel.port, channel.tls, channel.username) if channel.username else None


def _origin(service: Service) -> object:
    try:
        return urlsplit(service.directory_url)[:2] if service.directory_url else None
    except ValueError:
        return service.directory_url


_SERVICE = Field("service", "Service", hint="Naming a new one creates it.")
_CATEGORY = Field("category", "Category", "choice", "Decides the footer and the consent rule.", choices=Category)
_TOPIC = Field("topic", "Topic", hint="What a person can opt out of.", optional=True)

SERVICES = Kind(
    "service",
    Service(""),
    ("name",),
    {
        "Service": (
            Field("name", "Name", hint="Exactly as its producers write it."),
            Field("default_language", "Default language", hint="For a user whose own language has no template."),
            Field("opt_out_text", "Opt-out wording", "area", "Replaces the footer of notifications.", optional=True),
        ),
        "Its own recipient directory": (
            Field("directory_url", "Directory URL", hint="As in https://example.com/users/{user_id}", optional=True),
            Field("directory_token", "Directory token", "secret", optional=True),
        ),
    },
    Secret("directory_token", _origin, "the directory's scheme, host or port"),
)
CHANNELS = Kind(
    "channel",
    Channel("", "", "", 587, ""),
    ("service", "name"),
    {
        "Channel": (
            _SERVICE,
            Field("name", "Name", hint="Such as primary."),
            Field("priority", "Priority", "number", "The lowest number comes first."),
            Field("active", "Active", "flag", "Only an active channel sends."),
        ),
        "Relay": (
            Field("host", "Host", hint="Such as smtp.example.com."),
            Field("port", "Port", "number"),
            Field("tls", "TLS", "choice", "Usually starttls on port 587, and tls on 465.", choices=Tls),
            Field("connections", "Connections", "number", "For each worker."),
            Field("username", "Username", optional=True),
            Field("password", "Password", "secret", optional=True),
        ),
        "Sender": (
            Field("from_email", "From address"),
            Field("from_name", "From name", optional=True),
            Field("reply_to", "Reply-To", optional=True),
        ),
        "Quota": (
            Field("daily_limit", "Daily limit", "number", "Days and months are those of UTC.", optional=True),
            Field("monthly_limit", "Monthly limit", "number", optional=True),
        ),
    },
    Secret("password", _login, "the host, port, TLS mode or username"),
    page="channel",
)
TEMPLATES = Kind(
    "template",
    Template("", "", "en", ""),
    ("service", "key", "language"),
    {
        "Template": (
            _SERVICE,
            Field("key", "Key", hint="What producers ask for."),
            Field("language", "Language", hint="Matched exactly."),
        ),
        "Content": (
            Field("subject", "Subject"),
            Field("html", "HTML", "code", "Jinja2. Values are escaped.", optional=True),
            Field("text", "Text", "code", "Left blank, it is derived from the HTML.", optional=True),
            Field("required", "Required variables", "names", "Separated by commas. A mail without one fails."),
            Field("optional", "Optional variables", "names", "These print nothing when absent."),
        ),
        "Consent": (_CATEGORY, _TOPIC),
    },
    page="template",
)
ROUTES = Kind(
    "route",
    Route("", "", "", Category.NOTIFICATIONS),
    ("service", "event"),
    {
        "Route": (
            _SERVICE,
            Field("event", "Event", hint="The event's type, such as job.expired."),
            Field("template", "Template", hint="Its key. The recipient's language picks the version."),
        ),
        "Consent": (_CATEGORY, _TOPIC),
    },
)
KINDS = (SERVICES, CHANNELS, TEMPLATES, ROUTES)
