"""Arithmetic and comparison, paid for before they are worked out."""

import operator
from collections.abc import Callable
from typing import Any

from adapters.outbound.rendering.formatting import percent_format
from adapters.outbound.rendering.limits import MAX_DIGITS, SLOT, TemplateFaultError, spend, spend_on
from adapters.outbound.rendering.values import as_text, given, has_no_value, joined

_TOO_LARGE = 10**MAX_DIGITS
_TOO_MANY_DIGITS = f"a number is longer than the limit of {MAX_DIGITS} digits"
_SEQUENCES = (str, list, tuple)
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
}
_ORDER = {"lt": operator.lt, "lteq": operator.le, "gt": operator.gt, "gteq": operator.ge}


def size_of(value: object) -> int:
    if isinstance(value, _SEQUENCES):
        return len(value) * (1 if isinstance(value, str) else SLOT)
    return 0


def checked_number(number: Any) -> Any:
    if isinstance(number, int) and abs(number) >= _TOO_LARGE:
        raise TemplateFaultError(_TOO_MANY_DIGITS)
    return number


def calculate(left: Any, sign: str, right: Any) -> Any:
    left, right = given(left), given(right)
    if isinstance(left, (int, float)) and isinstance(right, (int, float)):
        if sign == "**" and abs(left) >= 2 and right > 4 * MAX_DIGITS:
            raise TemplateFaultError(_TOO_MANY_DIGITS)
        if sign == "**":
            spend(int(min(abs(right), 4 * MAX_DIGITS)))
        return checked_number(_ARITHMETIC[sign](checked_number(left), checked_number(right)))
    if sign == "%" and isinstance(left, str):
        spend(0, len(left))
        if isinstance(right, dict):
            spend(len(right))
            return percent_format(left, right, **right)
        spend(0, size_of(right))
        return percent_format(left, *(right if isinstance(right, tuple) else (right,)))
    if sign == "+" and all(side is None or isinstance(side, str) for side in (left, right)):
        return joined((left, right))
    if sign == "+" and isinstance(left, list | tuple) and isinstance(right, list | tuple):
        spend(0, size_of(left) + size_of(right))
        return [*left, *right]
    if sign == "*":
        sequence, times = (right, left) if isinstance(left, int) else (left, right)
        if isinstance(sequence, _SEQUENCES) and isinstance(times, int):
            spend(0, size_of(sequence) * max(times, 0))
            return sequence * times
    raise TemplateFaultError(
        f"{sign} needs two numbers; join text with ~, and convert with |int, |float or |default(0)"
    )


def compare(left: Any, *rest: Any) -> bool:
    """`rest` is a relation and a value in turn, as in `1 < x <= 9`."""
    for index in range(0, len(rest), 2):
        if not _holds(left, rest[index], rest[index + 1]):
            return False
        left = rest[index + 1]
    return True


def _holds(left: Any, relation: str, right: Any) -> bool:
    spend_on(left)
    if relation in ("in", "notin"):
        return _contains(right, left) == (relation == "in")
    if relation in ("eq", "ne"):
        return bool(left == right or (has_no_value(left) and has_no_value(right))) == (relation == "eq")
    # `{% if count > 0 %}` is a test for the variable too.
    return not has_no_value(left) and not has_no_value(right) and bool(_ORDER[relation](left, right))


def _contains(container: Any, member: Any) -> bool:
    if has_no_value(container):
        return False
    if isinstance(container, str):
        spend(0, len(container))
        return not has_no_value(member) and as_text(member) in container
    if not isinstance(container, list | tuple | dict):
        raise TemplateFaultError("`in` needs a list, an object or text on its right")
    if not isinstance(container, dict):
        spend_on(container)
    return member in container
