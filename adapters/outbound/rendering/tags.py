"""Where the Jinja2 tags of a source stand, as Jinja2's own lexer reads them."""

from collections.abc import Iterator
from typing import NamedTuple

from adapters.outbound.rendering import sandbox


class Tag(NamedTuple):
    # The span takes in the white space that `{%-` and `-%}` remove.
    start: int
    end: int
    # "variable", "block", "comment", "raw_begin" or "raw_end".
    kind: str
    words: tuple[str, ...] = ()


def as_lexed(source: str) -> str:
    return source.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def tags_of(source: str) -> Iterator[Tag]:
    """The source has been through `as_lexed`. Raises `jinja2.TemplateSyntaxError`."""
    start = position = 0
    words: list[str] = []
    for _, token, text in sandbox.PLAIN.lex(source):
        position = source.index(text, position) + len(text)
        if token == "data":
            start = position
        elif token in ("raw_begin", "raw_end"):
            yield Tag(start, position, token)
            start = position
        elif token.endswith("_end"):
            yield Tag(start, position, token.removesuffix("_end"), tuple(words))
            start, words = position, []
        elif token not in ("whitespace", "comment") and not token.endswith("_begin"):
            words.append(text)
