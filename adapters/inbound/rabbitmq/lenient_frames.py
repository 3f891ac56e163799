"""Keeping one odd message from taking the connection down.

pamqp raises inside the connection's reader for a property that it cannot decode, such as a timestamp in .NET
ticks. The broker then delivers that message first again, and nothing behind it is ever handled. No consumer
can catch this, so the decoders themselves are replaced.
"""

from typing import Any

from pamqp import decode


def _short_string(data: bytes) -> tuple[int, str]:
    # Bytes that are not UTF-8 become lone surrogates, for which the request is rejected in the usual way.
    end = data[0] + 1
    return end, data[1:end].decode("utf-8", "surrogateescape")


def _timestamp(data: bytes) -> tuple[int, Any]:
    try:
        return decode.timestamp(data)
    except (ValueError, OverflowError, OSError):
        return 8, None


def _table(data: bytes) -> tuple[int, Any]:
    try:
        return decode.field_table(data)
    except (ValueError, ArithmeticError, OSError, RecursionError):
        return 4 + int.from_bytes(data[:4]), {}


def install() -> None:
    decode.METHODS.update(shortstr=_short_string, timestamp=_timestamp, table=_table)
