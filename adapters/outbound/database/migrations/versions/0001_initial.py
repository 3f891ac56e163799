"""The initial schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Name = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    _create_ledger()
    _create_catalog()
    _create_bookkeeping()


def _partial_index(name: str, table: str, columns: list[str], where: str) -> None:
    op.create_index(name, table, columns, postgresql_where=sa.text(where), sqlite_where=sa.text(where))


def _create_ledger() -> None:
    op.create_table(
        "deliveries",
        sa.Column("id", Name, primary_key=True),
        sa.Column("service", Name, nullable=False),
        sa.Column("idempotency_key", sa.Text, nullable=False),
        sa.Column("content_hash", sa.Text, nullable=False),
        sa.Column("payload", sa.Text),
        sa.Column("status", Name, nullable=False),
        sa.Column("reason", Name),
        sa.Column("detail", sa.Text),
        sa.Column("round", sa.Integer, nullable=False, server_default=sa.text("1")),
        sa.Column("attempts", sa.Integer, nullable=False, server_default=sa.text("0")),
        sa.Column("possible_duplicate", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("suspicion", sa.Integer, nullable=False, server_default=sa.text("0")),
        sa.Column("due_at", sa.Double),
        sa.Column("lease", Name),
        sa.Column("fence", Name),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("message_type", sa.Text),
        sa.Column("message_id", sa.Text),
        sa.Column("correlation_id", Name),
        sa.Column("reply_to", sa.Text),
        sa.Column("wrapped", sa.Boolean, nullable=False),
        sa.Column("entry_id", Name),
        sa.Column("detached", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("owes_result", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("recipient", Name),
        sa.Column("user_id", Name),
        sa.Column("template", Name),
        sa.Column("language", sa.Text),
        sa.Column("template_revision", sa.Integer),
        sa.Column("channel", sa.Text),
        sa.Column("received_at", sa.Double, nullable=False),
        sa.Column("ended_at", sa.Double),
    )
    op.create_index("deliveries_by_age", "deliveries", ["received_at", "id"])
    _partial_index("deliveries_due", "deliveries", ["service", "due_at"], "due_at IS NOT NULL")
    _partial_index("deliveries_leased", "deliveries", ["lease"], "lease IS NOT NULL")
    _partial_index("deliveries_by_entry", "deliveries", ["entry_id"], "entry_id IS NOT NULL")
    _partial_index("deliveries_owing", "deliveries", ["ended_at"], "owes_result")
    op.create_table(
        "happenings",
        sa.Column("id", Serial, primary_key=True),
        sa.Column("delivery_id", Name, nullable=False),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("what", sa.Text, nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("detail", sa.Text),
        sa.Column("channel", sa.Text),
        sa.Column("entry_id", Name),
    )
    op.create_index("happenings_by_delivery", "happenings", ["delivery_id"])
    op.create_table(
        "usage",
        sa.Column("service", Name, primary_key=True),
        sa.Column("channel", Name, primary_key=True),
        sa.Column("day", sa.Date, primary_key=True),
        sa.Column("sent", sa.BigInteger, nullable=False),
        sa.Column("reserved", sa.BigInteger, nullable=False),
    )


def _create_catalog() -> None:
    op.create_table(
        "catalog_versions",
        sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("saved_at", sa.Double, nullable=False),
    )
    op.create_table(
        "catalog_entries",
        sa.Column("identity", Name, primary_key=True),
        sa.Column("revision", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("is_current", sa.Boolean, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
        sa.Column("secret", sa.Text),
    )
    op.create_index("catalog_entries_by_version", "catalog_entries", ["version"])
    op.create_table(
        "recipients",
        sa.Column("service", Name, primary_key=True),
        sa.Column("user_id", Name, primary_key=True),
        sa.Column("email", sa.Text, nullable=False),
        sa.Column("folded_email", Name, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("language", sa.Text),
        sa.Column("opted_out", sa.Text, nullable=False),
        sa.Column("opted_in", sa.Text, nullable=False),
    )
    op.create_index("recipients_by_address", "recipients", ["folded_email"])


def _create_bookkeeping() -> None:
    op.create_table(
        "leases",
        sa.Column("id", Name, primary_key=True),
        sa.Column("beats", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "stream_positions",
        sa.Column("stream", Name, primary_key=True),
        sa.Column("entry_id", sa.Text, nullable=False),
    )
    op.create_table(
        "keyring",
        sa.Column("name", Name, primary_key=True),
        sa.Column("wrapped_key", sa.Text, nullable=False),
    )
