"""The `postbridge` command, run in this process: a process of its own would cost a second a call."""

import json
from unittest.mock import patch

from structlog.testing import capture_logs
from typer.testing import CliRunner

from entrypoints.cli import cli
from tests.support.service import environment_for


def run_command(*arguments, settings, env=None, typed=None, exit_code=0):
    """Gives Typer's result, with its `stdout` and `stderr`. `typed` is standard input."""
    # The command's own logging would outlive it, and write to a stream that the runner has closed.
    with patch("entrypoints.logs.configure_logging"), capture_logs():
        environment = {**environment_for(settings), **(env or {})}
        result = CliRunner().invoke(cli, list(map(str, arguments)), typed, environment, catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def json_lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]
