"""Reads HTML, a piece at a time, into text with marks for its structure. `text_layout` turns the marks into lines.

What a piece gives depends only on the piece and on the state it is read in. So the pieces that the author wrote
are read once per template, whichever loops and branches lead to them, and only values are read for each mail.
"""

import re
from typing import NamedTuple

from adapters.outbound.rendering import text_layout as marks
from adapters.outbound.rendering.markup import TAG_BODY, VOID, attributes_of, unquoted

_MAX_REMEMBERED = 1_000
_TOKEN = re.compile(
    rf"<(?:(?P<comment>!--(?!-?>))|[!?][^>]*>?|(?P<end>/?)(?P<name>[a-zA-Z][^\s/>]*|\Z)(?P<body>{TAG_BODY})(?P<closed>>?))"
)
_REST_OF_TAG = re.compile(TAG_BODY)
_HIDING_STYLES = {"display:none", "visibility:hidden", "opacity:0"}
_NO_HEIGHT = {"max-height:0", "max-height:0px"}
_BARE_AMPERSAND = re.compile(r"&(?!#?\w+;)")
_NOT_TEXT = {name: re.compile(rf"</{name}\s*>", re.IGNORECASE) for name in ("script", "style", "title")}
_COMMENT_END = re.compile("-->")
_PARAGRAPHS = ("p", "h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "pre", "table", "dl", "hr", "figure", "address")
_LINES = ("div", "center", "section", "article", "header", "footer", "main", "nav", "aside", "dt", "dd", "caption")
_CLOSING = {
    **dict.fromkeys(_PARAGRAPHS, marks.PARAGRAPH),
    **dict.fromkeys(_LINES, marks.LINE),
    **dict.fromkeys(("ul", "ol"), marks.LIST_END),
    "tr": marks.ROW,
    "a": marks.LINK_END,
}
_OPENING = {
    **_CLOSING,
    **dict.fromkeys(("td", "th"), marks.CELL),
    "br": marks.BREAK,
    "ul": marks.BULLETS,
    "ol": marks.NUMBERS,
    "li": marks.ITEM,
}
# Elements whose end tag may be left out: the containers that nest them, and the tags that then end them.
_ENDED_BY: dict[str, tuple[set[str], set[str]]] = {
    "p": (set(), {*_OPENING, "body"} - {"a", "br"}),
    "li": ({"ul", "ol"}, {"li"}),
    "tr": ({"table"}, {"tr"}),
    **dict.fromkeys(("td", "th"), ({"table"}, {"td", "th", "tr"})),
}


class _State(NamedTuple):
    # Inside a comment, or an element such as <style>: what ends it.
    skipping: re.Pattern[str] | None = None
    # Inside a hidden element: its name, and how deep in others that could be mistaken for it.
    hidden: str = ""
    depth: int = 0
    preformatted: bool = False


_VISIBLE = _State()


class HtmlReader:
    """Belongs to one template."""

    def __init__(self) -> None:
        self._read: dict[tuple[_State, str], tuple[str, _State, str, str]] = {}
        self._split: dict[tuple[str, str], tuple[str, str | None, str]] = {}

    def text_of(self, pieces: list[str]) -> str:
        """A piece whose type is exactly `str` is the author's own, and is remembered. A value never is."""
        output = []
        state, resume = _VISIBLE, ""
        open_tag: list[str] = []
        for piece in pieces:
            is_fixed = type(piece) is str
            if open_tag:
                split = self._split.get((resume, piece)) if is_fixed else None
                if split is None:
                    split = _split_at_tag_end(resume, str(piece))
                    if is_fixed and len(self._split) < _MAX_REMEMBERED:
                        self._split[resume, piece] = split
                head, rest, resume = split
                open_tag.append(head)
                if rest is None:
                    continue
                text, state, _, _ = _read(state, "".join(open_tag))
                output.append(text)
                open_tag, piece = [], rest
            if not is_fixed and state == _VISIBLE and "<" not in piece and piece.isprintable():
                output.append(piece)
                continue
            reading = self._read.get((state, piece)) if is_fixed else None
            if reading is None:
                reading = _read(state, str(piece))
                if is_fixed and len(self._read) < _MAX_REMEMBERED:
                    self._read[state, piece] = reading
            text, state, unfinished, resume = reading
            output.append(text)
            if unfinished:
                open_tag = [unfinished]
        return marks.laid_out("".join(output))


def _split_at_tag_end(resume: str, html: str) -> tuple[str, str | None, str]:
    """The part inside the tag; what follows, or None if the tag goes on; and then how to resume, such as `="`."""
    html = resume + html
    body = _REST_OF_TAG.match(html)
    end = body.end() if body else 0
    if end == len(html):
        return html[len(resume) :], None, "=" if html.rstrip().endswith("=") else ""
    if html[end] == ">":
        return html[len(resume) : end + 1], html[end + 1 :], ""
    return html[len(resume) :], None, "=" + html[end + 1 :].lstrip()[0]


def _read(state: _State, html: str) -> tuple[str, _State, str, str]:
    """The marked text, the state after it, any tag that is still open at the end, and how to resume that."""
    html = marks.without_marks(html)
    output, position, unfinished = [], 0, ""
    while position < len(html):
        if state.skipping:
            if not (end := state.skipping.search(html, position)):
                break
            state, position = state._replace(skipping=None), end.end()
        token = _TOKEN.search(html, position)
        if not state.hidden and (text := html[position : token.start() if token else None]):
            output.append(marks.verbatim(text) if state.preformatted else marks.squeezed(text))
        if token is None:
            break
        position = token.end()
        if token["comment"]:
            state = state._replace(skipping=_COMMENT_END)
        elif token["closed"]:
            text, state = _tag(state, token["name"].lower(), token["body"], is_end=bool(token["end"]))
            output.append(text)
        elif token["name"] is not None:
            unfinished = html[token.start() :]
            break
    return "".join(output), state, unfinished, _split_at_tag_end("", unfinished)[2] if unfinished else ""


def _tag(state: _State, name: str, body: str, *, is_end: bool) -> tuple[str, _State]:
    if name in _NOT_TEXT and not is_end:
        return "", state._replace(skipping=_NOT_TEXT[name])
    if state.hidden:
        containers, enders = _ENDED_BY.get(state.hidden, ({state.hidden}, set()))
        if state.depth > 0 or not (name in enders or (is_end and name in containers)):
            change = (-1 if is_end else 1) if name in containers else 0
            return "", state._replace(depth=state.depth + change) if change else state
        was_hidden, state = state.hidden, state._replace(hidden="")
        if is_end and name == was_hidden:
            return "", state
    if name == "pre":
        state = state._replace(preformatted=not is_end)
    if is_end:
        return _CLOSING.get(name, ""), state
    attributes = {each["name"].lower(): unquoted(each["value"] or "") for each in reversed(attributes_of(body))}
    if attributes and _is_hidden(attributes):
        return "", state if name in VOID else state._replace(hidden=name)
    if name == "a":
        # In an attribute, "&copy=2" is not an entity.
        address = _BARE_AMPERSAND.sub("&amp;", attributes.get("href", "").strip())
        return marks.LINK + address + marks.LABEL, state
    if name == "img":
        return attributes.get("alt", ""), state
    return _OPENING.get(name, ""), state


def _is_hidden(attributes: dict[str, str]) -> bool:
    if "hidden" in attributes or "preheader" in attributes.get("class", "").lower().split():
        return True
    style = set("".join(attributes.get("style", "").lower().split()).replace("!important", "").split(";"))
    return bool(style & _HIDING_STYLES or ("overflow:hidden" in style and style & _NO_HEIGHT))
