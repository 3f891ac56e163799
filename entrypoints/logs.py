"""Logging, to standard error: JSON lines, or colour on a terminal.

The text of an exception or of a library's message can quote an address, a variable or a password. So of an
exception only its type and its frames are written, and of a library's message only its unfilled format.
"""

import logging
import re
import sys
import traceback
from collections.abc import Iterator
from datetime import UTC, datetime

import msgspec
import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

from domain.addresses import mask

# Producers put addresses into keys and correlation ids. A masked address has a * before its @.
_ADDRESS = re.compile(r"[^\s@:/<>\"',;=]{1,64}(?<!\*\*\*)@[\w.-]+")


def configure_logging(level: str) -> None:
    on_terminal = sys.stderr.isatty()
    encode = msgspec.json.Encoder(enc_hook=str).encode
    render: Processor = structlog.dev.ConsoleRenderer() if on_terminal else lambda _logger, _level, line: encode(line)
    structlog.configure(
        processors=[_prepare, render],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=(
            structlog.WriteLoggerFactory(sys.stderr) if on_terminal else structlog.BytesLoggerFactory(sys.stderr.buffer)
        ),
        cache_logger_on_first_use=True,
    )
    logging.basicConfig(level=logging.WARNING, handlers=[_LibraryHandler()], force=True)
    # They tell of every attempt to reconnect, and the parts that use them report an outage once.
    for chatty in ("aiormq", "aio_pika", "sqlalchemy.pool"):
        logging.getLogger(chatty).setLevel(logging.CRITICAL)


def _prepare(_logger: WrappedLogger, method: str, fields: EventDict) -> EventDict:
    level = "error" if method == "exception" else method
    line = {"timestamp": datetime.now(UTC), "level": level, "event": fields.pop("event")}
    if raised := fields.pop("exc_info", None):
        line["exception"] = "\n".join(_trace(raised if isinstance(raised, BaseException) else sys.exception()))
    for name, value in fields.items():
        if isinstance(value, str) and "@" in value:
            line[name] = _ADDRESS.sub(lambda found: mask(found[0]), value)
        elif value is not None:
            line[name] = value
    return line


def _trace(error: BaseException | None) -> Iterator[str]:
    if error:
        yield type(error).__qualname__
        for frame in traceback.extract_tb(error.__traceback__):
            yield f"  {frame.filename}:{frame.lineno} in {frame.name}"


class _LibraryHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        structlog.get_logger().log(
            min(record.levelno, logging.ERROR),
            "library_message",
            library=record.name,
            message=str(record.msg).partition("\n")[0][:200],
            exc_info=record.exc_info and record.exc_info[1],
        )
