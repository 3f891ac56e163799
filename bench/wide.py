"""Time many kinds of work at a usual size and at ten times that, and flag any that grows faster than its work."""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench import wide_mail, wide_tools
from bench.cases import CASES
from bench.contenders import Track
from bench.laps import LapError, Stack, servers
from bench.report import machine, markdown
from bench.wide_tools import Timing
from entrypoints.local.servers import LaunchError

# How much dearer a unit may be at ten times the size, before that is more than noise.
_TOLERATED_GROWTH = 1.3
# Less work than this is lost in the noise of starting a command.
_MEASURABLE_SECONDS = 0.05


@dataclass(frozen=True)
class Job:
    name: str
    description: str
    unit: str
    usual_size: int
    run: Callable[[Stack, Track, int], Timing]
    most_seconds_each: float | None = None


JOBS = {
    job.name: job
    for job in (
        Job("small", "Mails of 1 KB", "mail", 1_000, wide_mail.small),
        Job("large", "Mails of 200 KB", "mail", 200, wide_mail.large),
        Job("loop", f"A loop, in each of {wide_mail.LOOP_MAILS} mails", "row", 50, wide_mail.loop),
        Job("templates", "Ten templates to a service, five mails to each", "template", 200, wide_mail.templates),
        Job("duplicates", "All duplicates", "mail", 1_000, wide_mail.duplicates),
        Job("refused", "All refused at RCPT", "mail", 500, wide_mail.refused),
        Job("missing", "All without a template, retried with no delay", "mail", 500, wide_mail.missing),
        Job("apply", "`apply`", "template", 200, wide_tools.apply),
        Job("import", "`recipients import`", "recipient", 100_000, wide_tools.import_recipients),
        Job("replay", "`deliveries replay`", "mail", 10_000, wide_tools.replay),
        Job("producer", "The SDK's producer", "event", 2_000, wide_tools.produce),
        Job("consumer", "The SDK's consumer", "event", 2_000, wide_tools.consume),
        Job("help", "`postbridge --help`", "run", 1, wide_tools.show_help, most_seconds_each=0.3),
    )
}


def measure(job: Job, stack: Stack, scale: float) -> Iterator[Sequence[str]]:
    usual_size = max(1, round(job.usual_size * scale))
    usual: Timing | None = None
    for size in (usual_size, 10 * usual_size):
        with stack.track(CASES["near"], f"{job.name}-{size}") as track:
            timing = job.run(stack, track, size)
        print(f"{job.name}, {size:,}: {timing.seconds:.2f} s", file=sys.stderr)
        each, growth, flags = timing.work / size, "", []
        if usual and usual.work < _MEASURABLE_SECONDS:
            flags.append("too quick to compare")
        elif usual:
            ratio = timing.work / usual.work / 10
            growth = f"{ratio:.2f}x"
            if ratio > _TOLERATED_GROWTH:
                flags.append("grows faster than its work")
        if job.most_seconds_each and each > job.most_seconds_each:
            flags.append(f"over {job.most_seconds_each * 1000:.0f} ms")
        per_unit = f"{each * 1e3:,.1f} ms" if each >= 1e-2 else f"{each * 1e6:,.0f} µs"
        yield (
            job.description,
            f"{size:,} {job.unit}{'s' * (size > 1)}",
            f"{timing.seconds:.2f} s",
            per_unit,
            growth,
            "; ".join(flags),
        )
        usual = timing


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m bench.wide",
        description=__doc__,
        epilog="jobs:\n" + "\n".join(f"  {job.name:12}{job.description}" for job in JOBS.values()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS), metavar="JOB")
    parser.add_argument("--scale", type=float, default=1, help="multiply every size by this")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep each job's log and files here")
    options = parser.parse_args()
    if options.scale <= 0:
        parser.error("the scale must be above 0")
    rows: list[Sequence[str]] = []
    failed = []
    with (
        tempfile.TemporaryDirectory(prefix="postbridge-bench-") as scratch,
        servers(options.keep or Path(scratch)) as stack,
    ):
        for job in (JOBS[name] for name in options.jobs):
            try:
                rows.extend(measure(job, stack, options.scale))
            except (LapError, LaunchError) as error:
                print(f"{job.name}: {error}", file=sys.stderr)
                failed.append(job.name)
    print(markdown(("Job", "Size", "Time", "Per unit", "Against the usual size", "Flag"), rows))
    print(f"\n{machine()}. A command's time per unit is without its start-up.")
    if failed:
        sys.exit(f"These jobs were not done: {', '.join(failed)}.")


if __name__ == "__main__":
    try:
        main()
    except LaunchError as error:
        sys.exit(f"\n{error}")
