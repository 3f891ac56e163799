"""Race Postbridge against a Node worker, and check that every mail arrived once and was recorded."""

import argparse
import shlex
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from statistics import median

from bench import ledgers
from bench.cases import CASES, PEER, SMALLEST_LAP, US, Case
from bench.chart import chart
from bench.contenders import Contender, Node, Postbridge
from bench.laps import Lap, LapError, Stack, drain_lap, servers
from bench.report import Laps, raw, standings, tables
from bench.waits import idle_lap, urgent_lap
from entrypoints.local.servers import LaunchError


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        description=__doc__,
        epilog="cases:\n" + "\n".join(f"  {case.name:13}{case.description}" for case in CASES.values()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES), metavar="CASE")
    parser.add_argument("--contenders", nargs="+", choices=[US, PEER], default=[PEER, US])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--scale", type=float, default=1, help="multiply every size by this")
    parser.add_argument("--size", type=int, help="requests in each lap that measures speed, for both contenders")
    parser.add_argument("--ledger-rows", type=int, metavar="ROWS", help="rows in the ledger of the history case")
    parser.add_argument("--chart", type=Path, metavar="FILE.svg", help="write a bar chart of the run")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the figures of every lap")
    parser.add_argument("--wrap", type=shlex.split, default=[], metavar="COMMAND", help="run Postbridge under this")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep each lap's log and files here")
    options = parser.parse_args()
    sizes = [size for size in (options.size, options.ledger_rows) if size is not None]
    if options.rounds < 1 or options.scale <= 0 or any(size < SMALLEST_LAP for size in sizes):
        parser.error(f"a race needs at least 1 round, a scale above 0, and sizes of at least {SMALLEST_LAP}")
    for file in (options.chart, options.json):
        if file and not file.parent.is_dir():
            parser.error(f"there is no folder {file.parent} for {file.name}")
    return options


def chosen_cases(options: argparse.Namespace) -> list[Case]:
    """With those that they are compared with."""
    names = set(options.cases)
    names |= {goal.against for name in names for goal in CASES[name].goals}
    cases = []
    for case in (case.scaled(options.scale) for case in CASES.values() if case.name in names):
        if options.size and case.kind == "drain":
            case = replace(case, size=options.size, peer_size=case.peer_size and options.size)
        if options.ledger_rows and case.name == "history":
            case = replace(case, rows=options.ledger_rows)
        cases.append(case)
    return cases


def race(cases: list[Case], contenders: Sequence[Contender], rounds: int, parent: Path, laps: Laps) -> None:
    """Adds to `laps` as it goes, so that a lap which fails does not take the earlier ones with it."""
    with servers(parent) as stack:
        loaded = {
            case: _loaded_ledger(case, contender, stack)
            for case, contender in product(cases, contenders)
            if case.rows and isinstance(contender, Postbridge)
        }
        # In turn, so that a slow spell of the machine falls on all contenders and cases alike.
        for number, case, contender in product(range(1, rounds + 1), cases, contenders):
            if (case.peer_size or contender.name != PEER) and (number == rounds or not case.runs_once):
                print(f"{case.name}, round {number}, {contender.name}: ", end="", file=sys.stderr, flush=True)
                started = time.monotonic()
                lap = _run_lap(case, contender, stack, number, loaded.get(case))
                figure = (
                    f"p50 {median(lap.waits_ms):.1f} ms" if lap.waits_ms else f"{lap.mails_per_second:,.0f} mails/s"
                )
                print(f"{figure} ({time.monotonic() - started:.0f} s)", file=sys.stderr)
                laps.setdefault(case, {}).setdefault(contender.name, []).append(lap)


def _loaded_ledger(case: Case, postbridge: Postbridge, stack: Stack) -> str:
    """All of a case's laps add to this one, since a copy of it would take longer than a lap."""
    print(f"Loading {case.description}: ", end="", file=sys.stderr, flush=True)
    started, url = time.monotonic(), stack.postgres.create_database()
    with stack.track(case, f"{case.name}-load", url) as track:
        postbridge.prepare(track)
    ledgers.load(url, case.rows_are, case.rows)
    print(f"{time.monotonic() - started:.0f} s", file=sys.stderr)
    return url


def _run_lap(case: Case, contender: Contender, stack: Stack, number: int, ledger_url: str | None) -> Lap:
    own = replace(case, size=case.peer_size) if contender.name == PEER and case.peer_size else case
    with stack.track(own, f"{case.name}-{number}-{contender.name}", ledger_url) as track:
        if case.kind == "idle":
            return idle_lap(contender, track)
        if case.kind == "urgent" and isinstance(contender, Postbridge):
            return urgent_lap(contender, track)
        return drain_lap(
            contender, track, stack, first=(number - 1) * case.size if ledger_url else 0, warm_up=case.warm_up
        )


def main() -> None:
    options = parse_options()
    contenders: list[Contender] = [Node() if name == PEER else Postbridge(options.wrap) for name in options.contenders]
    laps: Laps = {}
    try:
        with tempfile.TemporaryDirectory(prefix="postbridge-bench-") as scratch:
            race(chosen_cases(options), contenders, options.rounds, options.keep or Path(scratch), laps)
    finally:
        if laps:
            print(f"\n{tables(laps)}")
            if options.json:
                options.json.write_text(raw(laps), encoding="utf-8")
            if options.chart:
                options.chart.write_text(chart(list(standings(laps))), encoding="utf-8")


if __name__ == "__main__":
    try:
        main()
    except (LapError, LaunchError) as error:
        sys.exit(f"\n{error}")
