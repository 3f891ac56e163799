"""The results of deliveries whose broker messages were acknowledged before they ended."""

import msgspec
from sqlalchemy import Connection, select, text, update

from adapters.outbound.database.rows import ORIGIN_COLUMNS, ending_from, origin_from
from adapters.outbound.database.sql import one_of
from adapters.outbound.database.tables import deliveries, happenings
from application.records import Result
from domain.requests import Origin

_row = deliveries.c
# Spelt exactly as its index is, which SQLite needs in order to use it.
OWING = select(_row.id).where(text("owes_result"), _row.ended_at.is_not(None)).order_by(_row.ended_at)


def take_owed_results(connection: Connection, limit: int) -> list[Result]:
    """Call inside a transaction."""
    picked = OWING.limit(limit).with_for_update(skip_locked=True).cte()
    take = update(deliveries).where(_row.id.in_(select(picked.c.id))).values(owes_result=False)
    told = (_row.id, _row.service, _row.template, _row.status, _row.reason, _row.detail)
    rows = {row.id: row for row in connection.execute(take.returning(*ORIGIN_COLUMNS, *told))}

    joined = (one_of(connection.dialect.name, happenings.c.delivery_id, rows), happenings.c.owed_to.is_not(None))
    copies = connection.execute(select(happenings.c.delivery_id, happenings.c.owed_to).where(*joined)).all()
    if copies:
        connection.execute(update(happenings).where(*joined).values(owed_to=None))

    origins = [(row, origin_from(*row[: len(ORIGIN_COLUMNS)])) for row in rows.values() if row.reply_to]
    origins += [(rows[id_], msgspec.json.decode(owed_to, type=Origin)) for id_, owed_to in copies]
    return [Result(origin, row.service, row.template, ending_from(row._mapping)) for row, origin in origins]
