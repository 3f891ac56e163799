"""Every function and method that a template may call. They exist only in a call: `order.items` is always a key."""

from typing import Any

from jinja2.runtime import LoopContext
from jinja2.utils import Namespace

from adapters.outbound.rendering.filters import FILTERS, Function, metered, padder, replace, text, trimmer, words
from adapters.outbound.rendering.formatting import brace_format
from adapters.outbound.rendering.limits import SLOT, TemplateFaultError, spend, spend_on
from adapters.outbound.rendering.values import as_items, given, has_no_value, joined, look_up


def _own(name: str) -> Function:
    return lambda value, *arguments, **named: getattr(value, name)(*arguments, **named)


def _get(owner: Any, key: Any, default: Any = None) -> Any:
    found = look_up(given(owner), key)
    return default if has_no_value(found) else found


def _column(index: int) -> Function:
    return metered(lambda pairs: [pair[index] for pair in pairs], FILTERS["items"])


def _loop_method(name: str) -> Function:
    def run(loop: Any, *values: Any) -> Any:
        if not isinstance(loop, LoopContext):
            raise TemplateFaultError(f"{name}() is a method of `loop`")
        spend_on(values)
        return getattr(loop, name)(*values)

    return run


def _range(*bounds: Any) -> list[int]:
    # Far larger numbers can be chosen to share one hash, which would make `unique` quadratic.
    if any(abs(given(bound)) > 10**15 for bound in bounds):
        raise TemplateFaultError("a range goes past the limit of 10**15")
    numbers = range(*bounds)
    spend(len(numbers), SLOT * len(numbers))
    return list(numbers)


METHODS: dict[str, Function] = {
    **{name: metered(_own(name), text) for name in ("capitalize", "endswith", "lower", "startswith", "title", "upper")},
    **{name: metered(_own(name), words) for name in ("split", "splitlines")},
    **{name: metered(trimmer(name), text) for name in ("lstrip", "rstrip", "strip")},
    **{name: metered(padder(name), text) for name in ("center", "ljust", "rjust", "zfill")},
    "format": metered(brace_format, text),
    "join": metered(lambda separator, items: joined(as_items(items), separator), text),
    "replace": metered(replace, text),
    "get": _get,
    "items": FILTERS["items"],
    "keys": _column(0),
    "values": _column(1),
    **{name: _loop_method(name) for name in ("changed", "cycle")},
}
FUNCTIONS: dict[str, Function] = {
    "dict": lambda **members: members,
    "namespace": lambda **members: Namespace(members),
    "range": _range,
}
