"""The schema. Times are Unix seconds, which both databases store and compare alike."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Date,
    Double,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    false,
    text,
)
from sqlalchemy.sql import ColumnElement

metadata = MetaData()

# Compared byte by byte, which is faster than by locale and the same on every server.
Name = Text().with_variant(Text(collation="C"), "postgresql")
Serial = BigInteger().with_variant(Integer(), "sqlite")

deliveries = Table(
    "deliveries",
    metadata,
    # A keyed hash of the service and the idempotency key. Being the primary key, it is the duplicate check.
    Column("id", Name, primary_key=True),
    Column("service", Name, nullable=False),
    Column("idempotency_key", Text, nullable=False),
    Column("content_hash", Text, nullable=False),
    # The request's content, encrypted. Erased once the mail is sent.
    Column("payload", Text),
    Column("status", Name, nullable=False),
    Column("reason", Name),
    Column("detail", Text),
    Column("round", Integer, nullable=False, server_default=text("1")),
    Column("attempts", Integer, nullable=False, server_default=text("0")),
    Column("possible_duplicate", Boolean, nullable=False, server_default=false()),
    # Workers that died holding it, since it last rendered without harm.
    Column("suspicion", Integer, nullable=False, server_default=text("0")),
    # Set while pending, and only then.
    Column("due_at", Double),
    # Set while sending, and only then.
    Column("lease", Name),
    Column("fence", Name),
    Column("source", Text, nullable=False),
    Column("message_type", Text),
    Column("message_id", Text),
    Column("correlation_id", Name),
    Column("reply_to", Text),
    Column("wrapped", Boolean, nullable=False),
    Column("entry_id", Name),
    Column("detached", Boolean, nullable=False, server_default=false()),
    Column("owes_result", Boolean, nullable=False, server_default=false()),
    Column("recipient", Name),
    Column("user_id", Name),
    Column("template", Name),
    Column("language", Text),
    Column("template_revision", Integer),
    Column("channel", Text),
    Column("received_at", Double, nullable=False),
    Column("ended_at", Double),
)


def _partial_index(name: str, *columns: ColumnElement[object], where: str) -> None:
    Index(name, *columns, postgresql_where=text(where), sqlite_where=text(where))


Index("deliveries_by_age", deliveries.c.received_at, deliveries.c.id)
_partial_index("deliveries_due", deliveries.c.service, deliveries.c.due_at, where="due_at IS NOT NULL")
_partial_index("deliveries_leased", deliveries.c.lease, where="lease IS NOT NULL")
_partial_index("deliveries_by_entry", deliveries.c.entry_id, where="entry_id IS NOT NULL")
_partial_index("deliveries_owing", deliveries.c.ended_at, where="owes_result")

# All that happened to a delivery besides its arrival and its sending, which its own row tells. A mail that
# simply goes writes nothing here.
happenings = Table(
    "happenings",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("delivery_id", Name, nullable=False),
    Column("at", Double, nullable=False),
    Column("what", Text, nullable=False),
    Column("reason", Text),
    Column("detail", Text),
    Column("channel", Text),
    # A stream entry that this delivery has dealt with, besides its own.
    Column("entry_id", Name),
    Index("happenings_by_delivery", "delivery_id"),
)

leases = Table(
    "leases",
    metadata,
    Column("id", Name, primary_key=True),
    Column("beats", BigInteger, nullable=False),
)

usage = Table(
    "usage",
    metadata,
    Column("service", Name, primary_key=True),
    Column("channel", Name, primary_key=True),
    Column("day", Date, primary_key=True),
    Column("sent", BigInteger, nullable=False),
    # Quota held by mail under way. What a crashed worker held stays held, since it may have been sent.
    Column("reserved", BigInteger, nullable=False),
)

catalog_versions = Table(
    "catalog_versions",
    metadata,
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("saved_at", Double, nullable=False),
)

catalog_entries = Table(
    "catalog_entries",
    metadata,
    # The entry's identity, as a JSON array.
    Column("identity", Name, primary_key=True),
    Column("revision", Integer, primary_key=True, autoincrement=False),
    Column("version", Integer, nullable=False),
    Column("is_current", Boolean, nullable=False),
    # The entry as JSON, without its secret.
    Column("body", Text, nullable=False),
    # Its password or token, encrypted. Only the current revision keeps one.
    Column("secret", Text),
    Index("catalog_entries_by_version", "version"),
)

recipients = Table(
    "recipients",
    metadata,
    Column("service", Name, primary_key=True),
    Column("user_id", Name, primary_key=True),
    Column("email", Text, nullable=False),
    Column("folded_email", Name, nullable=False),
    Column("name", Text, nullable=False),
    Column("language", Text),
    # JSON arrays.
    Column("opted_out", Text, nullable=False),
    Column("opted_in", Text, nullable=False),
    Index("recipients_by_address", "folded_email"),
)

stream_positions = Table(
    "stream_positions",
    metadata,
    Column("stream", Name, primary_key=True),
    Column("entry_id", Text, nullable=False),
)

keyring = Table(
    "keyring",
    metadata,
    Column("name", Name, primary_key=True),
    Column("wrapped_key", Text, nullable=False),
)
