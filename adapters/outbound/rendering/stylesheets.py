"""The little of CSS's grammar that inlining needs: where each rule stands, its selectors and its declarations."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_STRING = r""""(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?"""
_COMMENT = re.compile(rf"""{_STRING}|url\([^"')]*+|(?P<comment>/\*.*?(?:\*/|\Z)|<!--|-->)""", re.DOTALL | re.IGNORECASE)
_SIGN = re.compile(rf"{_STRING}|\\.|(?P<sign>[][(){{}};,])", re.DOTALL)


class Rule(NamedTuple):
    start: int
    end: int
    # Each with the position at which it begins.
    selectors: list[tuple[int, str]]
    declarations: list[tuple[int, str]]


def rules_in(text: str, start: int, end: int) -> Iterator[Rule]:
    """The plain rules between two positions. At-rules, and rules that nest others, are passed over."""
    css = _COMMENT.sub(lambda found: " " * len(found[0]) if found["comment"] else found[0], text[start:end])
    rule = Rule(start, start, [], [])
    position = braces = brackets = 0
    nests = False
    for found in _SIGN.finditer(css):
        if not (sign := found["sign"]):
            continue
        if sign in "([)]":
            brackets = max(0, brackets + (1 if sign in "([" else -1))
            continue
        if brackets or (braces and sign == ","):
            continue
        piece = css[position : found.start()]
        if piece.strip():
            (rule.declarations if braces else rule.selectors).append((start + position, piece.strip()))
        position = found.end()
        nests |= sign == "{" and braces > 0
        braces = max(0, braces + (sign == "{") - (sign == "}"))
        if not braces and sign in ";}":
            if sign == "}" and rule.selectors and not nests and "@" not in rule.selectors[0][1]:
                yield rule._replace(end=start + position)
            rule, nests = Rule(start + position, start + position, [], []), False
