"""What the local stack starts with. Whatever is already there stays as it is."""

from dataclasses import replace

from adapters.outbound.rendering.built_in import development_template
from domain.catalog import Catalog
from domain.channels import Channel, Tls
from domain.consent import Recipient
from entrypoints.container import App

_ACTOR = "development seed"
_CHANNEL = "local-inbox"
_EXAMPLE_USER = Recipient("u-42", "ada@example.com", "Ada")


async def seed(app: App, smtp_host: str, smtp_port: int) -> None:
    """A channel to the local inbox for both brokers' services, the `TestEmail` template, and a user to mail."""
    await app.editor.add_missing([development_template(app.settings.development_service)], _ACTOR)
    services = dict.fromkeys((app.settings.development_service, app.settings.redis_service))
    channels = (_channel(app.catalog.stored, service, smtp_host, smtp_port) for service in services)
    await app.editor.apply([channel for channel in channels if channel], _ACTOR)
    service = app.catalog.current.service(app.settings.redis_service)
    if not await app.recipients.find(service, _EXAMPLE_USER.user_id):
        await app.recipients.save(service.name, [_EXAMPLE_USER])


def _channel(catalog: Catalog, service: str, host: str, port: int) -> Channel | None:
    existing = [entry for entry in catalog if isinstance(entry, Channel) and entry.service == service]
    if not existing:
        return Channel(service, _CHANNEL, host, port, "no-reply@example.com", Tls.NONE, from_name=service)
    # The inbox moves to another port when its usual one is taken.
    return next((replace(each, port=port) for each in existing if (each.name, each.host) == (_CHANNEL, host)), None)
