"""Race Postbridge against a Node worker, and check that every mail arrived once and was recorded."""

import argparse
import shlex
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

from bench.cases import CASES, DEFAULT_CASES, Case
from bench.contenders import Contender, Node, Postbridge
from bench.laps import LapError, Stack, run_lap
from bench.report import Laps, table
from entrypoints.local.servers import LaunchError, PostgreSQL, RabbitMQ, Redis, running

_SMALLEST_LAP = 100


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        description=__doc__,
        epilog="cases:\n" + "\n".join(f"  {case.name:12}{case.description}" for case in CASES.values()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    names = [Postbridge.name, Node.name]
    parser.add_argument("--cases", nargs="+", choices=[*CASES, "all"], default=DEFAULT_CASES, metavar="CASE")
    parser.add_argument("--contenders", nargs="+", choices=names, default=names)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--size", type=int, help="requests in a lap, in place of each case's own number")
    parser.add_argument("--wrap", type=shlex.split, default=[], metavar="COMMAND", help="run Postbridge under this")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep each lap's log and files here")
    options = parser.parse_args()
    if options.rounds < 1 or (options.size is not None and options.size < _SMALLEST_LAP):
        parser.error(f"a race needs at least 1 round, and a size of at least {_SMALLEST_LAP}")
    return options


def race(cases: list[Case], contenders: Sequence[Contender], rounds: int, parent: Path) -> Laps:
    laps: Laps = {}
    stack = Stack(RabbitMQ(), Redis(persistence=True), PostgreSQL())
    parent.mkdir(parents=True, exist_ok=True)
    with running(stack.rabbitmq, stack.redis, stack.postgres):
        # In turn, so that a slow spell of the machine falls on all contenders alike.
        for case, number, contender in product(cases, range(1, rounds + 1), contenders):
            if contender.enters(case):
                print(f"{case.name}, round {number}, {contender.name}: ", end="", file=sys.stderr, flush=True)
                folder = tempfile.mkdtemp(prefix=f"{case.name}-{number}-{contender.name}-", dir=parent.absolute())
                lap = run_lap(case, contender, stack, Path(folder))
                print(f"{lap.mails_per_second:,.0f} mails/s", file=sys.stderr)
                laps.setdefault(case, {}).setdefault(contender.name, []).append(lap)
    return laps


def main() -> None:
    options = parse_options()
    chosen = [case for case in CASES.values() if {case.name, "all"} & set(options.cases)]
    cases = [replace(case, size=options.size or case.size) for case in chosen]
    contenders = [Node() if name == Node.name else Postbridge(options.wrap) for name in options.contenders]
    with tempfile.TemporaryDirectory(prefix="postbridge-bench-") as scratch:
        print(table(race(cases, contenders, options.rounds, options.keep or Path(scratch))))


if __name__ == "__main__":
    try:
        main()
    except (LapError, LaunchError) as error:
        sys.exit(f"\n{error}")
