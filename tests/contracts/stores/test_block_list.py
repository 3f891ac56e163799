import pytest

from adapters.outbound.database import importing
from adapters.outbound.database.block_list import SqlBlockList
from application.block_list import Subscription
from domain.consent import Category
from domain.reports import Kind, Report
from domain.suppression import DEAD_FOR, GOOD_STANDING, Cause, Standing, Suppression
from tests.support.ledger import NOW


@pytest.fixture
def block_list(database):
    return SqlBlockList(database)


def dead(email, at=NOW):
    return Suppression(email, Cause.DEAD_ADDRESS, at)


async def test_a_standing_gathers_the_latest_that_one_service_knows(block_list):
    ada = block_list.subscriber("Shop", "ada@example.com")
    await block_list.suppress("Shop", [dead("Ada@Example.com"), Suppression("ada@example.com", Cause.COMPLAINT, NOW)])
    await block_list.suppress("Shop", [dead("ada@example.com", NOW - 1)])
    for scope, unsubscribed in (("jobs", True), ("jobs", True), ("groups", True), ("groups", False)):
        await block_list.set_unsubscribed(ada, scope, unsubscribed=unsubscribed)

    assert await block_list.standing(ada) == Standing(NOW, True, frozenset({"jobs"}))
    assert await block_list.standing(block_list.subscriber("Other", "ada@example.com")) == GOOD_STANDING

    assert await block_list.lift("Shop", "ADA@example.com", Cause.COMPLAINT)
    assert await block_list.standing(ada) == Standing(NOW, False, frozenset({"jobs"}))


async def test_an_address_given_twice_keeps_its_later_time(block_list):
    await block_list.suppress("Shop", [dead("ada@example.com"), dead("ada@example.com", NOW - DEAD_FOR)])

    assert await block_list.page("Shop", NOW) == [dead("ada@example.com")]


async def test_a_report_is_remembered_by_its_service_after_its_suppression_is_lifted(block_list):
    report, another = (Report("ada@example.com", Kind.HARD, fingerprint=each) for each in "ab")
    await block_list.heed("Shop", report, dead("ada@example.com"))
    assert await block_list.page("Shop", NOW) == [dead("ada@example.com")]

    await block_list.lift("Shop", "ada@example.com")

    asked = (("Shop", report), ("Shop", another), ("Other", report))
    assert [await block_list.has_heeded(*each) for each in asked] == [True, False, False]
    assert await block_list.page("Shop", NOW) == []


async def test_pages_hold_what_is_in_force_in_order(block_list):
    old_complaint = Suppression("a.b@example.com", Cause.COMPLAINT, 0)
    in_force = [old_complaint, dead("a.b@example.com"), dead("aé@example.com")]
    await block_list.suppress("Shop", [dead("bo@example.com"), dead("al@example.com", NOW - DEAD_FOR), *in_force])

    first = await block_list.page("Shop", NOW, starting="A", limit=1)

    assert first + await block_list.page("Shop", NOW, starting="A", after=first[0]) == in_force


async def test_a_long_import_that_breaks_off_leaves_nothing(block_list, monkeypatch):
    monkeypatch.setattr(importing, "STEP", 2)

    def breaking_off():
        yield from (dead(f"{number}@example.com") for number in range(5))
        raise LookupError

    with pytest.raises(LookupError):
        await block_list.suppress("Shop", breaking_off())

    assert await block_list.page("Shop", NOW) == []


async def test_only_a_whole_token_stands_for_a_subscription(block_list):
    subscription = Subscription(block_list.subscriber("Shop", "ada@example.com"), Category.MARKETING, "été.2027")
    token = block_list.token(subscription)

    assert block_list.subscription(token) == subscription
    assert {block_list.subscription(each) for each in ("", "sample", token[1:], token[:-1], f"é{token}")} == {None}
