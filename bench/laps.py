"""One lap: one contender drains one backlog, and its work is timed and then checked."""

import signal
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psutil

from bench import mail
from bench.backlogs import QueueBacklog, StreamBacklog
from bench.cases import Case
from bench.contenders import Contender, Track, Worker
from bench.sink import Arrival, Sink
from entrypoints.local.processes import Process
from entrypoints.local.servers import PostgreSQL, RabbitMQ, Redis

_WARM_UP = 1 / 5
_SAMPLE_SECONDS = 0.2


class LapError(Exception):
    """The contender did not do the job, so its speed means nothing."""


@dataclass(frozen=True)
class Stack:
    rabbitmq: RabbitMQ
    redis: Redis
    postgres: PostgreSQL


@dataclass(frozen=True)
class Lap:
    mails_per_second: float
    cpu_microseconds_per_mail: float
    peak_megabytes: float


class _Sample(NamedTuple):
    mails: int
    cpu_seconds: float
    resident_bytes: int


def run_lap(case: Case, contender: Contender, stack: Stack, folder: Path) -> Lap:
    backlog = StreamBacklog(case, stack.redis) if case.broker == "redis" else QueueBacklog(case, stack.rabbitmq)
    with Sink(delay_ms=case.delay_ms, starttls=case.starttls) as sink:
        track = Track(case, folder, backlog.url, stack.postgres.create_database(), sink)
        worker = contender.prepare(track)
        backlog.fill()
        process = Process(worker.command, folder / "worker.log", env=worker.environment)
        try:
            samples = _watch(process, sink, len(backlog.recipients))
            process.wait_until(backlog.is_settled)
            _stop(process, worker)
        finally:
            process.end(signal.SIGKILL)
        arrivals = sink.arrivals()
        check_arrivals(arrivals, backlog.recipients)
        _check_content(sink, case)
        if (recorded := contender.count_recorded(track, worker)) != len(arrivals):
            raise LapError(f"{len(arrivals)} mails arrived, but {recorded} are recorded as sent.")
    stack.postgres.drop_database(track.postgres_url)
    return _measure(arrivals, samples)


def check_arrivals(arrivals: list[Arrival], expected: set[str]) -> None:
    received = Counter(arrival.recipient for arrival in arrivals)
    faults = {
        "lost": len(expected - received.keys()),
        "repeated": received.total() - len(received),
        "unwanted": len(received.keys() - expected),
        "without a Message-ID of their own": len(arrivals) - len({arrival.message_id for arrival in arrivals} - {""}),
    }
    if any(faults.values()):
        raise LapError("Mails " + ", ".join(f"{fault}: {count}" for fault, count in faults.items() if count))


def _check_content(sink: Sink, case: Case) -> None:
    sample = sink.sample()
    for kind, template in (("html", mail.HTML), ("plain", mail.TEXT)):
        part = sample.get_body((kind,))
        content = part.get_content() if part else ""
        if mail.RECIPIENT_NAME not in content or len(content) < 0.95 * len(template):
            raise LapError(f"The {kind} part of the first mail is not the rendered template.")
    if case.dkim and "DKIM-Signature" not in sample:
        raise LapError("The first mail is not signed.")
    files = [part.get_content() for part in sample.iter_attachments()]
    if case.attachment_bytes and files != [mail.attachment(case.attachment_bytes)]:
        raise LapError("The first mail does not carry its attachment.")


def _watch(process: Process, sink: Sink, mails: int) -> list[_Sample]:
    """Sample the worker until all mail is in. Fails if it ends or stalls."""
    samples = [_Sample(0, 0, 0)]

    def sample_shows_progress() -> bool:
        time.sleep(_SAMPLE_SECONDS)
        with suppress(psutil.NoSuchProcess):
            family = _family(process)
            cpu = sum(sum(member.cpu_times()[:2]) for member in family)
            samples.append(_Sample(len(sink.arrivals()), cpu, sum(member.memory_info().rss for member in family)))
            return samples[-1].mails > samples[-2].mails
        return False

    while samples[-1].mails < mails:
        process.wait_until(sample_shows_progress)
    return samples


def _stop(process: Process, worker: Worker) -> None:
    """Signal the worker itself, so that a profiler around it sees it end and writes its report."""
    *_, innermost = (member for member in _family(process) if member.cmdline()[-1:] == worker.command[-1:])
    innermost.terminate()
    process.wait()


def _family(process: Process) -> list[psutil.Process]:
    root = psutil.Process(process.pid)
    return [root, *root.children(recursive=True)]


def _measure(arrivals: list[Arrival], samples: list[_Sample]) -> Lap:
    warm_up = int(len(arrivals) * _WARM_UP)
    timed = arrivals[warm_up:]
    first, last = [sample for sample in samples if sample.mails <= warm_up][-1], samples[-1]
    return Lap(
        mails_per_second=(len(timed) - 1) / (timed[-1].time - timed[0].time),
        cpu_microseconds_per_mail=(last.cpu_seconds - first.cpu_seconds) / (last.mails - first.mails) * 1e6,
        peak_megabytes=max(sample.resident_bytes for sample in samples) / 1e6,
    )
