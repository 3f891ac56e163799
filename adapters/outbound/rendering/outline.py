"""A template's HTML as it stands in the source: its elements, its style blocks, and the branches that they lie in."""

import re
from bisect import bisect_right
from dataclasses import dataclass, field
from typing import NamedTuple

from adapters.outbound.rendering.markup import TAG_BODY, VOID, attributes_of, unquoted
from adapters.outbound.rendering.tags import Tag, tags_of

# Each Jinja2 tag is overwritten with one of these, so that positions stay those of the source.
PRINT, FLOW, SILENT = "\x01", "\x02", "\x03"
MASKS = re.compile(f"[{PRINT}{FLOW}{SILENT}]+")

_FLOW_WORDS = {"if", "elif", "else", "endif", "for", "endfor"}
# Their markup is printed somewhere other than where it is written.
_CAPTURING = {"macro", "call", "set", "filter"}
_MARKUP = re.compile(
    rf"<(?:!--(?:-?>|(?P<comment>.*?)(?:-->|\Z))|(?P<end>/?)(?P<name>[a-zA-Z{PRINT}{FLOW}][^\s/>{FLOW}{SILENT}]*)"
    rf"(?P<body>{TAG_BODY})>?)",
    re.DOTALL,
)
_NOT_MARKUP = {
    name: re.compile(rf"</{name}\s*>|\Z", re.IGNORECASE) for name in ("script", "style", "textarea", "title")
}
_BODY_ELEMENT = re.compile(r"<(?:table|td|div|p|span|a|center|img|h\d)\b", re.IGNORECASE)
_QUOTED_OR_MASK = re.compile(rf"""=\s*(?:"[^"]*"|'[^']*')|(?P<mask>{MASKS.pattern})""")


@dataclass(eq=False, slots=True)
class Block:
    """An `if`, a `for`, or a block that captures its output."""

    word: str
    # For each branch, the elements that it opens less those that it closes.
    balances: list[int] = field(default_factory=lambda: [0])


Place = tuple[tuple[Block, int], ...]


class Attribute(NamedTuple):
    value: str
    # Of the value, with its quotes.
    span: tuple[int, int]
    is_conditional: bool


class Element(NamedTuple):
    """A start tag or an end tag."""

    name: str
    is_end: bool
    name_end: int
    attributes: dict[str, Attribute]
    place: Place
    # A variable gives its name or whole attributes.
    is_unknown: bool

    @property
    def moves(self) -> bool:
        return any(block.word in _CAPTURING for block, _ in self.place)


class StyleBlock(NamedTuple):
    outer: tuple[int, int]
    inner: tuple[int, int]
    attributes: dict[str, Attribute]


class Outline:
    """Of a source that compiles."""

    def __init__(self, source: str) -> None:
        self.tags = list(tags_of(source))
        self.masked = _masked(source, self.tags)
        self.elements: list[Element] = []
        self.styles: list[StyleBlock] = []
        # Markup that is not in `elements`: a variable's, or that of an Outlook conditional comment.
        self.has_unseen_markup = any(word in ("safe", "nl2br") for tag in self.tags for word in tag.words)
        self._positions = [0]
        self._places: list[Place] = [()]
        self._follow_blocks()
        self._read_markup()

    def place_at(self, position: int) -> Place:
        return self._places[bisect_right(self._positions, position) - 1]

    def is_raw(self, position: int) -> bool:
        before = bisect_right(self.tags, position, key=lambda tag: tag.start)
        return before > 0 and self.tags[before - 1].kind == "raw_begin"

    def _follow_blocks(self) -> None:
        place: Place = ()
        for tag in self.tags:
            word = tag.words[0] if tag.kind == "block" else ""
            if word == "set" and "=" in tag.words[: tag.words.index("|") if "|" in tag.words else None]:
                continue
            if word in ("if", "for") or word in _CAPTURING:
                place = (*place, (Block(word), 0))
            elif word in ("elif", "else"):
                block, branch = place[-1]
                block.balances.append(0)
                block.word = "else" if word == "else" else block.word
                place = (*place[:-1], (block, branch + 1))
            elif word.removeprefix("end") in ("if", "for", *_CAPTURING):
                if place[-1][0].word == "if":
                    # The branch in which nothing is printed.
                    place[-1][0].balances.append(0)
                place = place[:-1]
            self._positions.append(tag.end)
            self._places.append(place)

    def _read_markup(self) -> None:
        position = 0
        while found := _MARKUP.search(self.masked, position):
            position = found.end()
            if not found["name"]:
                comment = found["comment"] or ""
                self.has_unseen_markup |= comment.startswith("[if") and bool(_BODY_ELEMENT.search(comment))
                continue
            element = self._element(found)
            if element.name in _NOT_MARKUP and not element.is_end:
                end = next(_NOT_MARKUP[element.name].finditer(self.masked, position))
                if element.name == "style":
                    self.styles.append(
                        StyleBlock((found.start(), end.end()), (position, end.start()), element.attributes)
                    )
                position = end.end()
                if element.name != "textarea":
                    continue
                self.elements += [element, element._replace(is_end=True)]
                continue
            self.elements.append(element)
            if element.place and element.name not in VOID:
                block, branch = element.place[-1]
                block.balances[branch] += -1 if element.is_end else 1

    def _element(self, found: re.Match[str]) -> Element:
        body, offset = found["body"], found.start("body")
        loose = [each for each in _QUOTED_OR_MASK.finditer(body) if each["mask"]]
        flow = [each.start() for each in loose if FLOW in each[0]]
        attributes: dict[str, Attribute] = {}
        for each in attributes_of(_QUOTED_OR_MASK.sub(lambda it: " " * len(it[0]) if it["mask"] else it[0], body)):
            name, value = each["name"].lower(), unquoted(each["value"] or "")
            is_conditional = bool(flow) and flow[0] < each.end() and each.start() < flow[-1]
            if name in attributes:
                value, is_conditional = f"{attributes[name].value} {value}", True
            span = (offset + each.start("value"), offset + each.end("value"))
            attributes[name] = Attribute(value, span if each["value"] else (0, 0), is_conditional)
        is_unknown = bool(MASKS.search(found["name"])) or any(PRINT in each[0] for each in loose)
        name = MASKS.sub("x", found["name"].lower())
        return Element(name, bool(found["end"]), offset, attributes, self.place_at(found.start()), is_unknown)


def _masked(source: str, tags: list[Tag]) -> str:
    chunks, position = [], 0
    for tag in tags:
        word = tag.words[0] if tag.kind == "block" else ""
        mask = PRINT if tag.kind == "variable" or word == "print" else FLOW if word in _FLOW_WORDS else SILENT
        chunks += [source[position : tag.start], mask * (tag.end - tag.start)]
        position = tag.end
    return "".join([*chunks, source[position:]])
