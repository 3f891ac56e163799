"""The commands that need no running service."""

from functools import partial

import pytest

from tests.support.commands import json_lines, run_command
from tests.support.service import SECRET_KEY
from tests.support.stack import Stack

CATALOG = """
[[channels]]
service = "Shop"
name = "primary"
host = "smtp.example.com"
from_email = "shop@example.com"
username = "shop"
password_env = "SHOP_PASSWORD"

[[templates]]
service = "Shop"
key = "Shipped"
language = "en"
subject = "Order {{ OrderId }} has shipped"
html = "<p>It is on its way.</p>"
required = ["OrderId"]
"""
MISMATCHED_ROUTE = """
[[routes]]
service = "Shop"
event = "order.shipped"
template = "Shipped"
category = "notifications"
"""


@pytest.fixture
def postbridge(tmp_path):
    return partial(run_command, settings={"data_dir": tmp_path / "data"}, env={"SHOP_PASSWORD": "hunter2"})


@pytest.fixture
def catalog(tmp_path):
    def write(text):
        (tmp_path / "catalog.toml").write_text(text)
        return tmp_path

    return write


@pytest.fixture(scope="module")
def history(tmp_path_factory, redis_server):
    """A ledger with a delivery in each of four states, and no service running."""
    with Stack(tmp_path_factory.mktemp("stack"), redis=redis_server, redis_claim_idle_seconds=600) as stack:
        stack.sink.script("rcpt", "550 5.1.1 No such user", recipient="bo@example.com")
        stack.start()
        for key, user in (("sent", "ada"), ("failed", "bo")):
            stack.redis.deliver(key, to=user, id=f"e-{key}", variables={"Note": "private"})
        stack.redis.settled(stack.redis.send_invalid("rejected"))
        stack.redis.send("pending", to="nobody")
        stack.delivery("pending", attempts=1)
        stack.stop()
        yield stack


def test_check_shows_what_apply_then_saves_and_a_second_apply_changes_nothing(postbridge, catalog):
    added = "+ channel Shop/primary\n+ template Shop/Shipped/en\n"

    assert postbridge("check", catalog(CATALOG)).stdout == f"{added}2 changes would be saved.\n"
    assert postbridge("apply", catalog(CATALOG)).stdout == f"{added}2 changes saved.\n"
    assert postbridge("apply", catalog(CATALOG)).stdout == "No changes.\n"
    changed = postbridge("apply", catalog(CATALOG), env={"SHOP_PASSWORD": "hunter3"})
    assert changed.stdout == "~ channel Shop/primary: password\n1 change saved.\n"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (CATALOG + MISMATCHED_ROUTE, "Give both the same category"),
        (CATALOG.replace("OrderId }}", "OrderId }"), "template Shop/Shipped/en: subject"),
        (CATALOG.replace('"en"', '" "'), "language"),
        (CATALOG.replace("SHOP_PASSWORD", "UNSET_PASSWORD"), "UNSET_PASSWORD"),
    ],
    ids=["category", "syntax", "blank language", "password"],
)
def test_a_catalog_with_one_fault_saves_nothing(postbridge, catalog, text, complaint):
    assert complaint in postbridge("apply", catalog(text), exit_code=1).stderr
    assert "2 changes would be saved" in postbridge("check", catalog(CATALOG)).stdout


def test_an_export_applies_without_change_and_holds_no_password(postbridge, catalog, tmp_path):
    postbridge("apply", catalog(CATALOG))

    postbridge("export", tmp_path / "out")

    assert postbridge("check", tmp_path / "out").stdout == "No changes.\n"
    assert "hunter2" not in (tmp_path / "out" / "catalog.toml").read_text()
    assert "--overwrite" in postbridge("export", tmp_path / "out", exit_code=1).stderr


def test_recipients_are_imported_all_or_nothing(history, tmp_path):
    def imported(text, **keywords):
        (tmp_path / "people.csv").write_text(text)
        return history.command("recipients", "import", tmp_path / "people.csv", "--service", "Shop", **keywords)

    def stored():
        return history.call(history.operator.recipients.find_by_address, "Shop", "cy@example.com")

    good = "user_id,email,opted_out\ncy,cy@example.com,jobActivity marketing\n"
    assert "3" in imported(good + "di,no address,\n", exit_code=1).stderr
    assert stored() == []

    assert imported(good).stdout == "Imported 1 recipient for Shop.\n"
    assert stored()[0].opted_out == {"jobActivity", "marketing"}


@pytest.mark.parametrize("command", ["apply", "check", "recipients import --service Shop"])
def test_a_missing_file_is_named(postbridge, tmp_path, command):
    assert "nowhere" in postbridge(*command.split(), tmp_path / "nowhere", exit_code=1).stderr


def test_commands_work_on_an_empty_database_of_either_kind(postbridge, database_url):
    settings = {"database_url": database_url, "secret_key": SECRET_KEY}

    assert postbridge("deliveries", "list", "--json", settings=settings).stdout == ""
    assert postbridge("migrate", settings=settings).stdout == "The schema is up to date.\n"
    wrong = postbridge("migrate", settings={**settings, "secret_key": SECRET_KEY.upper()}, exit_code=1)
    assert "POSTBRIDGE_SECRET_KEY is not the key" in wrong.stderr


def test_a_lost_key_file_is_named_and_not_replaced_by_a_new_one(postbridge, tmp_path):
    postbridge("migrate")
    key_file = tmp_path / "data" / "secret.key"
    key_file.unlink()

    assert str(key_file) in postbridge("migrate", exit_code=1).stderr
    assert not key_file.exists()


def test_deliveries_are_listed_newest_first_and_by_filter(history):
    def keys(*filters):
        return [
            each["idempotency_key"] for each in json_lines(history.command("deliveries", "list", "--json", *filters))
        ]

    assert keys() == keys("--since", "1h") == ["pending", "rejected", "failed", "sent"]
    assert keys("--limit", 1) == keys("--reason", "unknown_recipient") == ["pending"]
    assert keys("--status", "sent", "--status", "failed") == ["failed", "sent"]
    assert keys("--service", "Other") == keys("--until", "1h") == []
    assert history.delivery("sent").id in history.command("deliveries", "list").stdout


def test_a_delivery_is_explained_without_its_variables(history):
    delivery_id = history.delivery("failed").id
    as_text, as_json = (history.command("deliveries", "show", delivery_id, *form) for form in ((), ("--json",)))

    [shown] = json_lines(as_json)
    expected = {"id": delivery_id, "service": "Shop", "status": "failed", "reason": "recipient_refused", "attempts": 1}
    assert shown.items() >= {**expected, "possible_duplicate": False, "correlation_id": "e-failed"}.items()
    assert [entry["what"] for entry in shown["timeline"]] == ["received", "failed"]
    assert "550 5.1.1 No such user" in as_text.stdout
    assert "private" not in as_text.stdout + as_json.stdout
    assert "no delivery 123" in history.command("deliveries", "show", "123", exit_code=1).stderr


@pytest.mark.parametrize("action", ["replay", "cancel"])
def test_nothing_changes_in_a_dry_run_without_a_yes_or_for_a_sent_mail(history, action):
    before = history.deliveries()

    assert history.command("deliveries", action, "--dry-run").stdout.startswith("1 would be")
    assert "Go on?" in history.command("deliveries", action, typed="n\n", exit_code=1).stdout
    assert "is sent" in history.command("deliveries", action, history.delivery("sent").id, exit_code=1).stderr
    assert history.deliveries() == before
