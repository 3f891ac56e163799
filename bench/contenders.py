"""The workers that race. Each is a black box: set up, started and questioned only from outside."""

import asyncio
import csv
import json
import os
import secrets
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import asyncpg
import tomli_w

from bench import mail
from bench.backlogs import EVENT, SERVICE, TEMPLATE, TOPIC, Person, directory
from bench.cases import SMTP_CONNECTIONS, Case
from bench.sink import Sink
from entrypoints.local.node import environment_with_node
from entrypoints.local.processes import run
from entrypoints.local.server import HOST, free_port


@dataclass(frozen=True)
class Track:
    """What one lap gives its contender."""

    case: Case
    folder: Path
    broker_url: str
    postgres_url: str
    sink: Sink


@dataclass(frozen=True)
class Worker:
    command: list[str]
    environment: dict[str, str]


class Contender(Protocol):
    name: str

    def enters(self, case: Case) -> bool: ...

    def prepare(self, track: Track) -> Worker:
        """Set up all that the worker needs, without starting it."""

    def count_recorded(self, track: Track, worker: Worker) -> int:
        """How many mails the worker's own records show as sent."""


def environment_with(settings: Mapping[str, str]) -> dict[str, str]:
    """Without the caller's own settings, which could point a worker at a real broker or database."""
    ours = ("POSTBRIDGE_", "APP__")
    environment = {name: value for name, value in os.environ.items() if not name.upper().startswith(ours)}
    return environment | {f"POSTBRIDGE_{name}": value for name, value in settings.items()}


class Postbridge:
    """With default settings. `wrapper` is a command, such as a profiler, to run `postbridge serve` under."""

    name = "postbridge"
    _PROGRAM = str(Path(sys.executable).with_name("postbridge"))
    _KEY_VARIABLE = "SHOP_DKIM_KEY"

    def __init__(self, wrapper: Sequence[str] = ()) -> None:
        self._wrapper = wrapper

    def enters(self, case: Case) -> bool:
        return True

    def prepare(self, track: Track) -> Worker:
        environment = self._environment(track)
        (track.folder / "catalog.toml").write_text(tomli_w.dumps(self._catalog(track)), encoding="utf-8")
        run([self._PROGRAM, "apply", track.folder], env=environment)
        if track.case.broker == "redis":
            people = track.folder / "recipients.csv"
            with people.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([Person._fields, *directory(track.case.size)])
            run([self._PROGRAM, "recipients", "import", people, "--service", SERVICE], env=environment)
        return Worker([*self._wrapper, self._PROGRAM, "serve"], environment)

    def count_recorded(self, track: Track, worker: Worker) -> int:
        query = ["deliveries", "list", "--status", "sent", "--limit", str(track.case.size + 1), "--json"]
        return len(
            {json.loads(line)["id"] for line in run([self._PROGRAM, *query], env=worker.environment).splitlines()}
        )

    def _environment(self, track: Track) -> dict[str, str]:
        settings = {"SECRET_KEY": secrets.token_hex(32), "HTTP_PORT": str(free_port()), "DATA_DIR": str(track.folder)}
        if track.case.ledger == "postgresql":
            settings["DATABASE_URL"] = track.postgres_url
        if track.case.broker == "redis":
            settings |= {"REDIS_URL": track.broker_url, "REDIS_SERVICE": SERVICE, "REDIS_START": "all"}
        else:
            settings["RABBITMQ_URL"] = track.broker_url
        environment = environment_with(settings)
        if track.case.dkim:
            environment[self._KEY_VARIABLE] = mail.dkim_key()
        if track.sink.ca_file:
            environment["SSL_CERT_FILE"] = str(track.sink.ca_file)
        return environment

    def _catalog(self, track: Track) -> dict[str, list[dict[str, object]]]:
        channel = {
            "name": "sink",
            "host": HOST,
            "port": track.sink.port,
            "tls": "starttls" if track.case.starttls else "none",
            "from_email": mail.SENDER,
            "connections": SMTP_CONNECTIONS,
        }
        if track.case.dkim:
            channel |= {"dkim_selector": mail.DKIM_SELECTOR, "dkim_private_key_env": self._KEY_VARIABLE}
        template = {
            "key": TEMPLATE,
            "language": "en",
            "subject": mail.SUBJECT,
            "html": mail.HTML,
            "text": mail.TEXT,
            "required": list(mail.variables(0)),
        }
        entries: dict[str, Mapping[str, object]] = {"channels": channel, "templates": template}
        if track.case.broker == "redis":
            consent = {"category": "notifications", "topic": TOPIC}
            entries |= {"templates": template | consent, "routes": {"event": EVENT, "template": TEMPLATE, **consent}}
        return {kind: [{"service": SERVICE, **entry}] for kind, entry in entries.items()}


class Node:
    """The workers in bench/node."""

    name = "node"
    _FOLDER = Path(__file__).with_name("node")

    def __init__(self) -> None:
        self._environment = environment_with_node()
        run(["npm", "ci", "--no-audit", "--no-fund"], cwd=self._FOLDER, env=self._environment)

    def enters(self, case: Case) -> bool:
        return case.ledger == "postgresql"

    def prepare(self, track: Track) -> Worker:
        asyncio.run(self._create_tables(track, (self._FOLDER / "schema.sql").read_text()))
        settings = {
            "brokerUrl": track.broker_url,
            "databaseUrl": track.postgres_url,
            "smtp": {"host": HOST, "port": track.sink.port, "requireTLS": track.case.starttls},
            "connections": SMTP_CONNECTIONS,
            "from": mail.SENDER,
            "topics": {EVENT: TOPIC},
            "template": {"subject": mail.SUBJECT, "html": mail.HTML, "text": mail.TEXT},
        }
        if track.case.dkim:
            domain = mail.SENDER.partition("@")[2]
            settings["dkim"] = {"domainName": domain, "keySelector": mail.DKIM_SELECTOR, "privateKey": mail.dkim_key()}
        settings_file = track.folder / "settings.json"
        settings_file.write_text(json.dumps(settings))
        trust = {"NODE_EXTRA_CA_CERTS": str(track.sink.ca_file)} if track.sink.ca_file else {}
        script = self._FOLDER / f"{track.case.broker}.js"
        return Worker(["node", str(script), str(settings_file)], self._environment | trust)

    def count_recorded(self, track: Track, worker: Worker) -> int:
        return asyncio.run(self._count_sent(track))

    async def _create_tables(self, track: Track, schema: str) -> None:
        async with asyncpg.create_pool(track.postgres_url, min_size=1) as database:
            await database.execute(schema)
            if track.case.broker == "redis":
                await database.copy_records_to_table("recipients", records=directory(track.case.size))

    async def _count_sent(self, track: Track) -> int:
        async with asyncpg.create_pool(track.postgres_url, min_size=1) as database:
            return int(await database.fetchval("SELECT count(*) FROM deliveries WHERE sent_at IS NOT NULL"))
