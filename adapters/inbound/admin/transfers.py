"""Files in and out: the suppression list as CSV, and bounces as they were received."""

import asyncio
import time
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol, TypeVar

from starlette.exceptions import HTTPException
from starlette.responses import Response

from adapters.inbound.admin.drawing import counted, url
from adapters.inbound.admin.suppressions import LIST, known_service, show_list
from adapters.inbound.admin.visit import Pages, Visit, chosen
from domain.reports import Report
from domain.suppression import Cause, Suppression

pages = Pages()

_STEP = 2000
_MOST_SHOWN = 200
_NO_FILE = "Choose a file that is not empty."

Format = TypeVar("Format")


class SuppressionRows(Protocol):
    @property
    def ignored_columns(self) -> Sequence[str]: ...

    def __iter__(self) -> Iterator[Suppression]: ...


class WriteSuppressions(Protocol):
    async def __call__(self, path: Path, suppressions: AsyncIterable[Suppression], *, overwrite: bool) -> int: ...


# Given the file, the cause for rows that name none, and the time.
ReadSuppressions = Callable[[Path, Cause, float], AbstractContextManager[SuppressionRows]]
ReadReports = Callable[[bytes], list[Report]]


@dataclass(frozen=True, slots=True)
class Formats:
    read_reports: ReadReports | None
    read_suppressions: ReadSuppressions | None
    write_suppressions: WriteSuppressions | None
    errors: tuple[type[Exception], ...]


@pages.post(f"{LIST}/import")
async def import_list(visit: Visit) -> Response:
    service, cause, formats = known_service(visit), chosen(Cause, visit.typed("cause")), _formats(visit)
    read = _given(formats.read_suppressions)
    if not visit.upload:
        return await show_list(visit, _NO_FILE)

    def parse(path: Path) -> tuple[list[Suppression], Sequence[str]]:
        path.write_bytes(visit.upload)
        with read(path, cause, time.time()) as rows:
            return list(rows), rows.ignored_columns

    with _scratch_file() as path:
        try:
            found, ignored = await asyncio.to_thread(parse, path)
        except formats.errors as error:
            return await show_list(visit, "Nothing was imported.", *str(error).replace(str(path), "File").splitlines())
    saved = counted(await visit.desk.block_list.suppress(service, found), "suppression")
    await visit.desk.audit.record(visit.actor, "imported", f"suppressions of {service}", saved)
    note = f" These columns were ignored: {', '.join(ignored)}." if ignored else ""
    return visit.redirect(url(LIST, service=service), f"Imported {saved}.{note}")


@pages.post(f"{LIST}/export")
async def export_list(visit: Visit) -> Response:
    service, write = known_service(visit), _given(_formats(visit).write_suppressions)
    with _scratch_file() as path:
        written = counted(await write(path, _in_force(visit, service), overwrite=False), "suppression")
        content = await asyncio.to_thread(path.read_bytes)
    await visit.desk.audit.record(visit.actor, "exported", f"suppressions of {service}", written)
    return visit.download(content, "suppressions.csv", "text/csv")


@pages.get(f"{LIST}/bounces")
async def bounce_form(visit: Visit) -> Response:
    return visit.show("bounces", service=known_service(visit), problem="", recorded=None)


@pages.post(f"{LIST}/bounces")
async def add_bounces(visit: Visit) -> Response:
    service, formats = known_service(visit), _formats(visit)
    read = _given(formats.read_reports)
    if not visit.upload:
        return visit.show("bounces", 422, service=service, problem=_NO_FILE, recorded=None)
    try:
        reports = await asyncio.to_thread(read, visit.upload)
    except formats.errors as error:
        return visit.show("bounces", 422, service=service, problem=str(error), recorded=None)
    recorded = list(zip(reports, await visit.desk.feedback.record(service, reports), strict=True))
    if reports:
        await visit.desk.audit.record(visit.actor, "imported", f"bounces of {service}", counted(len(reports), "report"))
    return visit.show("bounces", service=service, problem="", recorded=recorded[:_MOST_SHOWN], total=len(recorded))


async def _in_force(visit: Visit, service: str) -> AsyncIterator[Suppression]:
    now, last = time.time(), None
    while page := await visit.desk.block_list.page(service, now, after=last, limit=_STEP):
        for last in page:
            yield last


@contextmanager
def _scratch_file() -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        yield Path(folder, "suppressions.csv")


def _formats(visit: Visit) -> Formats:
    formats: Formats = visit.request.app.state.formats
    return formats


def _given(function: Format | None) -> Format:
    if function is None:
        raise HTTPException(404, "These pages were started without this file format. Use the postbridge command.")
    return function
