from dataclasses import replace

import pytest

from adapters.outbound.database.recipient_table import SqlRecipientTable
from domain.catalog import Service
from domain.consent import Recipient

ADA = Recipient("u-1", "Ada@Example.com", "Ada", "en", opted_out=frozenset({"jobActivity"}))


async def test_an_address_finds_everyone_who_has_it_in_that_service(database):
    table, twin = SqlRecipientTable(database), Recipient("u-2", "ada@example.com")
    await table.save("thejob", [ADA, twin])
    await table.save("Shop", [replace(ADA, user_id="u-3")])

    assert set(await table.find_by_address("thejob", "ADA@example.com")) == {ADA, twin}


async def test_an_update_without_consent_columns_keeps_the_opt_outs(database):
    table = SqlRecipientTable(database)
    await table.save("thejob", [ADA])

    await table.save("thejob", [Recipient("u-1", "ada@example.org")], fields=["user_id", "email"])

    assert await table.find(Service("thejob"), "u-1") == replace(ADA, email="ada@example.org")


async def test_a_fault_late_in_the_input_saves_nobody(database):
    def many_then_a_fault():
        yield from (replace(ADA, user_id=f"u-{number}") for number in range(6000))
        raise LookupError

    table = SqlRecipientTable(database)
    with pytest.raises(LookupError):
        await table.save("thejob", many_then_a_fault())

    assert await table.find(Service("thejob"), "u-1") is None
