"""Starting the service: its settings, its probes, and what the local stack starts with."""

import os
import socket
import stat
from dataclasses import replace
from unittest.mock import patch

import httpx
import pytest
from aio_pika.connection import make_url

from entrypoints.local.seed import seed
from entrypoints.settings import load_settings
from tests.support.amqp_tap import ACKNOWLEDGED
from tests.support.commands import run_command
from tests.support.service import Service
from tests.support.stack import Stack


def settings_from(**environment):
    with patch.dict(os.environ, environment, clear=True):
        return load_settings()


def test_serve_needs_no_setting_and_keeps_its_key_private(tmp_path):
    home = tmp_path / "home"
    # Only the port is given, because the usual one may be somebody else's.
    unset = dict.fromkeys(("data_dir", "secret_key", "retry_delay_seconds", "log_level"))
    with Service(tmp_path, env={"HOME": str(home), "XDG_DATA_HOME": None}, **unset) as service:
        assert httpx.get(f"{service.url}/healthz", trust_env=False).json() == {"status": "alive"}
        assert service.readiness().json() == {"status": "ready", "parts": {"database": "working"}}
        assert service.stop() == 0

    [key_file] = home.rglob("secret.key")
    assert stat.S_IMODE(key_file.stat().st_mode) == 0o600
    assert key_file.with_name("postbridge.db").exists()
    assert service.logged("stopped")


def test_the_defaults_are_those_that_the_producers_expect():
    settings = settings_from(HOME="/nonexistent")

    assert (settings.http_host, settings.http_port, settings.log_level) == ("127.0.0.1", 5200, "info")
    assert (settings.amqp_url, settings.redis_url, settings.retry_delay_seconds) == (None, None, 5)
    assert (settings.redis_service, settings.redis_group, settings.redis_start) == ("thejob", "postbridge", None)
    assert (settings.redis_max_deliveries, settings.redis_claim_idle_seconds) == (5, 60)
    assert settings.development_service == "TestService"


@pytest.mark.parametrize(
    ("name", "value", "named"),
    [
        ("POSTBRIDGE_HTTP_PORT", "eighty", None),
        ("POSTBRIDGE_RETRY_DELAY_SECONDS", "-1", None),
        ("POSTBRIDGE_RETRY_DELAY_SECONDS", "nan", None),
        ("POSTBRIDGE_RABBITMQ_PREFETCH", "0", None),
        ("POSTBRIDGE_RABBITMQ_URL", "guest:hunter2@broker.invalid", None),
        ("POSTBRIDGE_REDIS_URL", "redis://:hunter2/@broker.invalid", None),
        ("POSTBRIDGE_REDIS_START", "newest", None),
        ("POSTBRIDGE_LOG_LEVEL", "loud", None),
        ("POSTBRIDGE_SECRET_KEY", "hunter2", None),
        ("POSTBRIDGE_DATABASE_URL", "mysql://root:hunter2@db.invalid/mail", None),
        ("POSTBRIDGE_DATABASE_URL", "postgresql://root:hunter2@db.invalid/mail", "POSTBRIDGE_SECRET_KEY"),
        ("App__RabbitMq__Port", "amqp", None),
        ("App__RabbitMq__Host", "broker.invalid:5672", None),
    ],
)
def test_a_bad_setting_is_named_and_its_value_is_not_shown(tmp_path, name, value, named):
    result = run_command("migrate", settings={"data_dir": tmp_path}, env={name: value}, exit_code=1)

    assert (named or name) in result.stderr
    assert "hunter2" not in result.output


def test_a_port_that_is_taken_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        settings = {"data_dir": tmp_path, "http_port": taken.getsockname()[1]}
        assert "POSTBRIDGE_HTTP_PORT" in run_command("serve", settings=settings, exit_code=1).stderr


@pytest.mark.parametrize("host", ["broker.invalid", "::1"])
def test_itemtrackers_variables_may_hold_any_character(host):
    given = {"Host": host, "Port": "5673", "User": "a@b", "Password": "p@ss/w:rd#%41", "VirtualHost": "mail/eu"}

    url = make_url(settings_from(**{f"App__RabbitMq__{name}": value for name, value in given.items()}).amqp_url)

    assert [url.host, str(url.port), url.user, url.password, url.path[1:]] == list(given.values())


def test_itemtrackers_variables_reach_the_broker_and_the_seed_sends_its_test_email(tmp_path, rabbitmq, monkeypatch):
    with Stack(tmp_path, rabbitmq=rabbitmq) as stack:
        monkeypatch.setenv("App__RabbitMq__Host", "127.0.0.1")
        monkeypatch.setenv("App__RabbitMq__Port", str(make_url(stack.rabbit.url).port))
        monkeypatch.setenv("App__RabbitMq__VirtualHost", "/")
        monkeypatch.setenv("DEVELOPMENT_EMAIL_SERVICE_NAME", "Tracker")
        stack.start(rabbitmq_url=None)
        stack.call(seed, stack.app, stack.sink.host, stack.sink.port)

        settlement = stack.rabbit.deliver(
            template="TestEmail", ServiceName="Tracker", variables={"Message": "It works"}
        )

        assert settlement == ACKNOWLEDGED
        assert "It works" in stack.sink.mails[0].text
        parts = httpx.get(f"{stack.url}/readyz", trust_env=False).raise_for_status().json()["parts"]
        assert parts == {"database": "working", "rabbitmq": "working"}


def test_the_seed_overwrites_nothing(tmp_path):
    with Stack(tmp_path) as stack:
        stack.call(seed, stack.operator, stack.sink.host, stack.sink.port)
        catalog = stack.operator.catalog
        [channel] = catalog.stored.channels("TestService")
        template = catalog.stored.template("TestService", "TestEmail", ["en"])
        stack.apply(replace(channel, from_name="Edited", active=False), replace(template, subject="Edited"))
        edited = list(catalog.stored)

        stack.call(seed, stack.operator, stack.sink.host, stack.sink.port)

        assert list(catalog.stored) == edited
        assert catalog.stored.channels("Shop") == [stack.channel]


def test_a_worker_alone_answers_its_probes_and_nothing_else(tmp_path):
    service = Service(tmp_path)
    service.start("--only", "worker")
    try:
        paths = ("/metrics", "/admin/login", "/v1/openapi.json")
        assert [httpx.get(service.url + path, trust_env=False).status_code for path in paths] == [200, 404, 404]
    finally:
        service.stop()
