"""The ledger: the duplicate check and the work queue."""

from collections.abc import Collection, Sequence
from functools import cache

from sqlalchemy import Executable, Integer, bindparam, func, null, select, text, update

from adapters.outbound.database.accepting import insert_new, meet_copies, receipt_for_start
from adapters.outbound.database.database import Database
from adapters.outbound.database.rows import (
    CLAIM_COLUMNS,
    ORIGIN_COLUMNS,
    OUTCOME_COLUMNS,
    claim_from,
    ending_from,
    origin_from,
    outcome_from,
    row_for,
)
from adapters.outbound.database.settling import settle
from adapters.outbound.database.sql import distinct_values, one_of
from adapters.outbound.database.tables import deliveries
from application.records import Arrival, Claim, Fence, Outcome, Receipt, Result, Settlement
from domain.copies import Meaning
from domain.deliveries import Status
from domain.failures import Reason

_row = deliveries.c
_is_pending = _row.due_at.is_not(None)


class SqlLedger:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def accept(self, arrivals: Sequence[Arrival], fence: Fence | None, now: float) -> list[Receipt]:
        rows = [row_for(arrival, fence, now, self._database.vault) for arrival in arrivals]
        new = await self._database.write(lambda connection: insert_new(connection, rows))
        receipts, copies = {}, {}
        for place, (arrival, row) in enumerate(zip(arrivals, rows, strict=True)):
            if row["id"] in new:
                new.remove(row["id"])
                receipts[place] = receipt_for_start(arrival, row, fence, Meaning.FIRST, 1)
            else:
                copies[place] = (arrival, row)
        if copies:
            met = await self._database.transact(lambda c: meet_copies(c, list(copies.values()), fence, now))
            receipts.update(zip(copies, met, strict=True))
        return [receipts[place] for place in range(len(arrivals))]

    async def due_services(self, now: float) -> list[str]:
        return await self._database.read(lambda c: list(c.execute(_due_services(), {"now": now}).scalars()))

    async def claim_due(
        self, service: str, limit: int, fence: Fence, now: float, only: str | None = None
    ) -> list[Claim]:
        given = {"of": service, "most": limit, "now": now, "only": only, "holder": fence.lease, "mark": str(fence)}
        rows = await self._database.write(lambda c: c.execute(_claim(just_one=only is not None), given).all())
        return [claim_from(row, fence, self._database.vault) for row in rows]

    async def settle(self, settlements: Sequence[Settlement], now: float) -> list[bool]:
        return await self._database.transact(lambda connection: settle(connection, settlements, now))

    async def suspect(self, claim: Claim, suspicion: int) -> bool:
        held = (_row.id == claim.delivery_id, _row.fence == str(claim.fence), _row.lease.is_not(None))
        mark = update(deliveries).where(*held).values(suspicion=suspicion)
        return await self._database.write(lambda connection: connection.execute(mark).rowcount == 1)

    async def release(self, fences: Collection[Fence], now: float) -> None:
        release = (
            update(deliveries)
            .where(_row.lease.is_not(None), one_of(self._database.dialect, _row.fence, map(str, fences)))
            .values(status=Status.PENDING.value, reason=Reason.QUEUED.value, due_at=now, lease=None)
        )
        await self._database.change(release)

    async def outcomes(self, delivery_ids: Collection[str]) -> list[Outcome]:
        ended = select(*OUTCOME_COLUMNS).where(
            one_of(self._database.dialect, _row.id, delivery_ids), _row.ended_at.is_not(None)
        )
        return await self._database.read(lambda c: [outcome_from(row) for row in c.execute(ended).mappings()])

    async def take_owed_results(self, limit: int) -> list[Result]:
        rows = await self._database.write(lambda c: c.execute(_take_owed(), {"most": limit}).all())
        return [
            Result(origin_from(*row[: len(ORIGIN_COLUMNS)]), row.service, row.template, ending_from(row._mapping))
            for row in rows
        ]


@cache
def _due_services() -> Executable:
    waiting = distinct_values(_row.service, _is_pending)
    earliest = select(func.min(_row.due_at)).where(_is_pending, _row.service == waiting.c.value)
    return select(waiting.c.value).where(earliest.scalar_subquery() <= bindparam("now"))


@cache
def _claim(*, just_one: bool) -> Executable:
    due = select(_row.id).where(_row.service == bindparam("of"), _row.due_at <= bindparam("now"))
    if just_one:
        due = due.where(_row.id == bindparam("only"))
    picked = due.order_by(_row.due_at).limit(bindparam("most", type_=Integer)).with_for_update(skip_locked=True).cte()
    return (
        update(deliveries)
        .where(_row.id.in_(select(picked.c.id)))
        .values(status=Status.SENDING.value, reason=Reason.IN_FLIGHT.value, detail=null(), due_at=null())
        .values(lease=bindparam("holder"), fence=bindparam("mark"))
        .returning(*CLAIM_COLUMNS)
    )


@cache
def _take_owed() -> Executable:
    # Spelt exactly as its index is, which SQLite needs in order to use it.
    owing = select(_row.id).where(text("owes_result"), _row.ended_at.is_not(None)).order_by(_row.ended_at)
    picked = owing.limit(bindparam("most", type_=Integer)).with_for_update(skip_locked=True).cte()
    return (
        update(deliveries)
        .where(_row.id.in_(select(picked.c.id)))
        .values(owes_result=False)
        .returning(*ORIGIN_COLUMNS, _row.service, _row.template, _row.status, _row.reason, _row.detail)
    )
