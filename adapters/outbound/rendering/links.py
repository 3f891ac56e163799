"""Keeps variables from making a link that runs code. Escaping alone lets `javascript:` through."""

import re
from html import unescape

from adapters.outbound.rendering.markup import TAG, attributes_of, unquoted

_SCHEMES = "javascript: vbscript: data:"
_DANGEROUS = re.compile(r"javascript:|vbscript:|data:(?!image/(?:png|gif|jpeg|webp)[;,])")
_ADDRESS_ATTRIBUTES = {"href", "xlink:href", "src", "action", "formaction", "background", "poster", "data"}
# Browsers skip white space and control characters in and before a scheme.
_SKIPPED = dict.fromkeys(range(0x21))
_LETTERS = r"\x00-\x20javscriptbdJAVSCRIPTBD"
_OPENING = re.compile(rf"[{_LETTERS}]*+(?:[:&]|\Z)")
_INNER_OPENING = re.compile(rf"""=\s*+["']?[{_LETTERS}]*+[:&]""")


def may_make_a_dangerous_link(pieces: list[str]) -> bool:
    """A quick look at what was worked out, which spares nearly every mail a pass over all of its HTML.

    A piece can add to a scheme only if it begins with some of one, or with an entity, or brings its own attribute.
    """
    for piece in pieces:
        if type(piece) is str or not piece:
            continue
        if (opening := _OPENING.match(piece)) and opening[0].translate(_SKIPPED).lower().rstrip("&") in _SCHEMES:
            return True
        if "=" in piece and _INNER_OPENING.search(piece):
            return True
    return False


def without_dangerous_links(html: str) -> str:
    return TAG.sub(_defused_tag, html) if _INNER_OPENING.search(html) else html


def _defused_tag(match: re.Match[str]) -> str:
    tag = match[0]
    if not _INNER_OPENING.search(tag):
        return tag
    for attribute in reversed(attributes_of(tag)):
        if attribute["value"] and attribute["name"].lower() in _ADDRESS_ATTRIBUTES:
            address = unescape(unquoted(attribute["value"])).translate(_SKIPPED).lower()
            if _DANGEROUS.match(address):
                tag = f'{tag[: attribute.end("name")]}="#"{tag[attribute.end() :]}'
    return tag
