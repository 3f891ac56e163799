from adapters.outbound.database.insight import SqlInsight
from application.insight import HOUR, Backlog, ChannelState, FailureGroup, WorkerReport
from domain.deliveries import Status
from domain.failures import Failure, Reason
from domain.retries import SENT
from tests.support.ledger import FAILED, NOW, a_letter


async def test_reports_replace_each_other_and_tallies_add_up(database):
    insight, hour = SqlInsight(database), int(NOW)
    down = ChannelState("Shop", "primary", Failure(Reason.TIMEOUT, "No answer."))
    latest = WorkerReport("a", NOW + 1, {"database": None}, (down,))

    await insight.report(WorkerReport("a", NOW, {}, ()), {(hour, "Shop", Status.SENT): 2})
    await insight.report(latest, {(hour, "Shop", Status.SENT): 3, (hour - 2 * HOUR, "Shop", Status.SENT): 9})
    await insight.report(WorkerReport("gone", NOW - 60, {}, ()), {(hour, "Other", Status.SENT): 1})

    assert await insight.workers(since=NOW - 10) == [latest]
    assert await insight.tallies(since=NOW) == {(hour, Status.SENT): 6}
    assert await insight.tallies(since=NOW, service="Shop") == {(hour, Status.SENT): 5}


async def test_the_backlog_and_the_failures_are_counted_apart(stores):
    insight = SqlInsight(stores.database)
    for key, verdict in (("sent", SENT), ("failed", FAILED), ("failed too", FAILED)):
        await stores.ended(a_letter(key), verdict)
    for number in range(3):
        await stores.accept(a_letter(f"k-{number}"), claim=number == 0, now=NOW + number)

    assert await insight.backlog(NOW + 1) == Backlog(waiting=1, in_flight=1, oldest_received_at=NOW + 1, later=1)
    assert await insight.failures() == [FailureGroup(Reason.RECIPIENT_REFUSED, 2, NOW)]
    assert await insight.failures("Other") == []
