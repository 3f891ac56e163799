"""The real service, as a process of its own."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import httpx

from entrypoints.local.servers import free_port

SECRET_KEY = "a secret key for tests, and long enough"


def eventually(condition, timeout=30):
    """Gives the first true answer of `condition`, or fails."""
    deadline = time.monotonic() + timeout
    while not (answer := condition()):
        assert time.monotonic() < deadline, f"not within {timeout} s"
        time.sleep(0.02)
    return answer


def environment_for(settings):
    """The variables that give these settings. Any other that this process has is None, to be unset."""
    prefixes = ("POSTBRIDGE_", "APP__RABBITMQ__", "DEVELOPMENT_EMAIL_", "OTEL_")
    inherited = {name: None for name in os.environ if name.upper().startswith(prefixes)}
    given = {f"POSTBRIDGE_{name.upper()}": str(value) for name, value in settings.items() if value is not None}
    return {**inherited, **given}


class Service:
    """Keywords are settings, such as `rabbitmq_url`. `with` starts it and waits until it is ready."""

    def __init__(self, folder, *, env=None, **settings):
        self.folder = folder
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log_path = folder / f"service-{self.port}.log"
        self.process = None
        defaults = {"data_dir": folder / "data", "secret_key": SECRET_KEY, "http_port": self.port}
        self.settings = {**defaults, "retry_delay_seconds": 0.1, "log_level": "debug", **settings}
        self.env = env or {}

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_error):
        if self.process and self.process.poll() is None:
            self.stop()
        print(self.log()[-6000:])

    def start(self, *arguments, wait=True):
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(self._command("serve", *arguments), env=self._env(), stdout=log, stderr=log)
        if wait:
            eventually(self._is_ready_or_raise, timeout=60)

    def stop(self):
        """SIGTERM. Gives the exit code."""
        self.process.send_signal(signal.SIGTERM)
        try:
            return self.process.wait(40)
        finally:
            self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def readiness(self):
        """The answer of /readyz, or None if there is none."""
        with suppress(httpx.TransportError), httpx.Client(verify=False, trust_env=False) as client:
            return client.get(f"{self.url}/readyz")

    def is_ready(self):
        answer = self.readiness()
        return answer is not None and answer.status_code == 200

    def run(self, *arguments, check=True):
        """Any other command, on the same database."""
        done = subprocess.run(
            self._command(*arguments), env=self._env(), capture_output=True, text=True, stdin=subprocess.DEVNULL
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    def apply(self, catalog_toml):
        folder = self.folder / "catalog"
        folder.mkdir(exist_ok=True)
        (folder / "catalog.toml").write_text(catalog_toml)
        return self.run("apply", folder)

    def import_recipients(self, csv, service="thejob"):
        (self.folder / "recipients.csv").write_text(csv)
        return self.run("recipients", "import", self.folder / "recipients.csv", "--service", service)

    def deliveries(self, *filters):
        return [json.loads(line) for line in self.run("deliveries", "list", "--json", *filters).stdout.splitlines()]

    def log(self):
        return self.log_path.read_text() if self.log_path.exists() else ""

    def logged(self, event):
        lines = [json.loads(line) for line in self.log().splitlines(keepends=True) if line.endswith("}\n")]
        return [line for line in lines if line["event"] == event]

    def _is_ready_or_raise(self):
        assert self.process.poll() is None, self.log()
        return self.is_ready()

    def _command(self, *arguments):
        return [sys.executable, "-m", "entrypoints", *map(str, arguments)]

    def _env(self):
        environment = {**os.environ, **environment_for(self.settings), **self.env}
        return {name: value for name, value in environment.items() if value is not None}
