"""When a mail may leave, and until when. Each check raises WireError, and takes a time without a zone as UTC."""

from datetime import UTC, datetime, timedelta

from postbridge_sdk import _wire
from postbridge_sdk._wire import WireError

_TEN_YEARS = timedelta(days=3653)
# The days of .NET's DateTime.MinValue, which a time that was never set has, and of its MaxValue.
_UNSET, _NEVER = "0001-01-01", "9999-12-31"


def read_send_at(value: object, field: str) -> datetime | None:
    moment = _optional_time(value, field, _UNSET)
    if moment and moment > datetime.now(UTC) + _TEN_YEARS:
        raise WireError("invalid_field", f"{field} is more than ten years ahead.")
    return moment


def read_expires_at(value: object, field: str) -> datetime | None:
    return _optional_time(value, field, _UNSET, _NEVER)


def _optional_time(value: object, field: str, *days_that_mean_none: str) -> datetime | None:
    if _wire.is_absent(value) or (isinstance(value, str) and value.startswith(days_that_mean_none)):
        return None
    return _wire.read_time(value, field)
