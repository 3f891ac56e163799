"""Every filter and test that a template may use. Each pays for its work, so none can run away."""

from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any

from jinja2 import pass_context
from jinja2.filters import FILTERS as DEFAULT_FILTERS
from jinja2.runtime import Context
from jinja2.tests import TESTS as DEFAULT_TESTS
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup, escape

from adapters.outbound.rendering.formatting import percent_format
from adapters.outbound.rendering.limits import TemplateFaultError, checked_width, spend, spend_on
from adapters.outbound.rendering.localising import LOCAL_FILTERS
from adapters.outbound.rendering.operators import calculate, checked_number, compare, size_of
from adapters.outbound.rendering.values import ABSENT, Missing, as_items, as_text, given, has_no_value, joined

Function = Callable[..., Any]
_JINJA: dict[str, Any] = DEFAULT_FILTERS


def metered(function: Function, prepare: Callable[[Any], Any]) -> Function:
    """`prepare` turns the filtered value into what `function` takes, and pays for reading it."""
    # Jinja2 puts its context or environment before the value for a function that asks for it.
    position = 1 if hasattr(function, "jinja_pass_arg") else 0

    @wraps(function)
    def run(*arguments: Any, **named: Any) -> Any:
        value, options = arguments[position], arguments[position + 1 :]
        # Passed on, so that `{% if rows|length %}` is a test and `{{ rows|length }}` still fails.
        if isinstance(value, Missing):
            return value
        for option in (*options, *named.values()):
            spend_on(given(option))
            if prepare is _items and isinstance(option, str):
                # Jinja2 takes an attribute's path apart in Python.
                spend(len(option))
        result = function(*arguments[:position], prepare(value), *options, **named)
        if isinstance(result, Iterator):
            result = list(result)
        spend(10, size_of(result))
        return result

    return run


def text(value: Any) -> str:
    result = as_text(value)
    spend(len(result) // 20, len(result))
    return result


def words(value: Any) -> str:
    """For a filter that goes through its text in Python, or makes a list of it."""
    result = text(value)
    spend(2 * len(result))
    return result


def _items(value: Any) -> Any:
    items = as_items(value)
    spend(8 * len(items))
    spend_on(items)
    return items


def _whole(value: Any) -> Any:
    spend_on(value)
    return given(value)


def replace(value: str, old: Any, new: Any, count: int | None = None) -> str:
    old, new = as_text(old), as_text(new)
    if isinstance(value, Markup) or isinstance(new, Markup):
        value, old, new = escape(value), escape(old), escape(new)
    spend(0, value.count(old) * len(new))
    return value.replace(old, new, -1 if count is None else count)


def trimmer(side: str) -> Function:
    def trim(value: str, chars: str | None = None) -> Any:
        spend(len(value) * len(chars or "") // 100)
        return getattr(value, side)(chars)

    return trim


def padder(side: str) -> Function:
    return lambda value, width=80, *fill: getattr(value, side)(checked_width(width), *fill)


def _default(value: Any, default_value: Any = "", boolean: bool = False) -> Any:
    return default_value if has_no_value(value) or (boolean and not value) else value


def _indent(value: str, width: int = 4, first: bool = False, blank: bool = False) -> Any:
    spend(0, checked_width(width) * len(value.splitlines()))
    return _JINJA["indent"](value, width, first, blank)


@pass_context
def _wordwrap(context: Context, value: str, width: int = 79, break_long_words: bool = True) -> Any:
    # textwrap copies what is left of a long word for each line that it fills.
    spend(len(value) ** 2 // (2_000 * max(checked_width(width), 1)))
    return type(value)(_JINJA["wordwrap"](context.environment, value, width, break_long_words))


def _striptags(value: str) -> str:
    # MarkupSafe copies the text once for each tag.
    spend(value.count("<") * len(value) // 2_000)
    return Markup(value).striptags()


def _nl2br(value: str) -> str:
    return joined(value.splitlines(), Markup("<br>\n"))


def _number(function: Function) -> Function:
    return lambda value, *options, **named: ABSENT if value is None else function(value, *options, **named)


def _round(value: float, precision: int = 0, method: str = "common") -> Any:
    checked_width(abs(precision))
    spend(abs(precision))
    return _JINJA["round"](value, precision, method)


def _int(value: Any, default: int = 0) -> Any:
    return checked_number(_JINJA["int"](value, default))


@pass_context
def _map(context: Context, items: Any, *arguments: Any, **named: Any) -> Any:
    if arguments and arguments[0] not in FILTERS:
        raise TemplateFaultError("map names a filter that does not exist")
    spend(10 * len(items))
    return _JINJA["map"](context, items, *arguments, **named)


@pass_context
def _join(context: Context, items: Any, d: Any = "", attribute: Any = None) -> str:
    members = items if attribute is None else _map(context, items, attribute=attribute)
    return joined((member for member in members if given(member) is not None), as_text(d))


@pass_context
def _sum(context: Context, items: Any, attribute: Any = None, start: float = 0) -> Any:
    for member in items if attribute is None else _map(context, items, attribute=attribute):
        if given(member) is not None:
            start = calculate(start + 0, "+", member)
    return start


def _batch(items: Any, linecount: int, fill_with: Any = None) -> Any:
    return _JINJA["batch"](items, checked_width(linecount), fill_with)


def _pairs(value: Any) -> list[tuple[Any, Any]]:
    return list(value.items()) if value else []


def _end(index: int) -> Function:
    return lambda items: (list(_items(items)) if isinstance(items, dict) else items)[index] if items else ABSENT


def _urlencode(value: Any) -> Any:
    if isinstance(value, dict):
        return _JINJA["urlencode"]({words(key): words(member) for key, member in value.items()})
    return _JINJA["urlencode"](words(value))


def _tojson(value: Any) -> str:
    return htmlsafe_json_dumps(value, default=given)


def _jinja(names: str, prepare: Callable[[Any], Any]) -> dict[str, Function]:
    return {name: metered(_JINJA[name], prepare) for name in names.split()}


FILTERS: dict[str, Function] = {
    **dict.fromkeys(("default", "d"), _default),
    **_jinja("capitalize e escape lower safe string truncate upper", text),
    **_jinja("wordcount", words),
    "title": metered(lambda value: type(value)(_JINJA["title"](value)), words),
    "center": metered(padder("center"), text),
    "format": metered(percent_format, text),
    "indent": metered(_indent, words),
    "nl2br": metered(_nl2br, words),
    "replace": metered(replace, text),
    "striptags": metered(_striptags, words),
    "trim": metered(trimmer("strip"), text),
    "wordwrap": metered(_wordwrap, words),
    "tojson": metered(_tojson, _whole),
    "urlencode": metered(_urlencode, _whole),
    **_jinja("float", _whole),
    "abs": metered(_number(abs), _whole),
    "filesizeformat": metered(_number(_JINJA["filesizeformat"]), _whole),
    "int": metered(_int, _whole),
    "round": metered(_number(_round), _whole),
    **_jinja("count length", as_items),
    "first": metered(_end(0), as_items),
    "last": metered(_end(-1), as_items),
    **_jinja("groupby list max min reject rejectattr reverse select selectattr sort unique", _items),
    **_jinja("dictsort", lambda value: _items(value) or {}),
    "batch": metered(_batch, _items),
    "items": metered(_pairs, _items),
    "join": metered(_join, _items),
    "map": metered(_map, _items),
    "sum": metered(_sum, _items),
    **{name: metered(function, _whole) for name, function in LOCAL_FILTERS.items()},
}


def _relation(relation: str) -> Function:
    return lambda left, right: compare(left, relation, right)


def _remainder(value: Any, divisor: Any) -> Any:
    return None if has_no_value(value) or isinstance(value, str) else calculate(value, "%", divisor)


_JINJA_TESTS: dict[str, Any] = DEFAULT_TESTS
_KINDS = "boolean defined false float integer mapping number sameas string true undefined"
_RELATIONS = {
    "eq": "eq equalto ==",
    "ne": "ne !=",
    "lt": "lt lessthan <",
    "lteq": "le <=",
    "gt": "gt greaterthan >",
    "gteq": "ge >=",
    "in": "in",
}
TESTS: dict[str, Function] = {
    **{name: _JINJA_TESTS[name] for name in _KINDS.split()},
    **{name: _relation(relation) for relation, names in _RELATIONS.items() for name in names.split()},
    **dict.fromkeys(("iterable", "sequence"), lambda value: isinstance(value, list | tuple | dict | str)),
    "none": has_no_value,
    "even": lambda value: _remainder(value, 2) == 0,
    "odd": lambda value: _remainder(value, 2) == 1,
    "divisibleby": lambda value, num: _remainder(value, num) == 0,
}
