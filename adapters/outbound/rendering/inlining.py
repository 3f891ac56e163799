"""Writes a template's style rules into its elements, and changes nothing else in its source.

A property is inlined on an element only if its value there is the same for every mail. If any is not, the style blocks
stay whole, so that a mail client that reads them shows what it would have shown without inlining.
"""

from collections.abc import Iterator
from html import escape
from typing import NamedTuple

from adapters.outbound.rendering.limits import MAX_TEMPLATE_CHARACTERS, TemplateFaultError
from adapters.outbound.rendering.matching import Match, matches
from adapters.outbound.rendering.outline import FLOW, MASKS, PRINT, SILENT, Element, Outline, StyleBlock
from adapters.outbound.rendering.stylesheets import Rule, rules_in
from adapters.outbound.rendering.tags import as_lexed

_NEVER_SHOWN = {"head", "meta", "link", "base"}


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


class _Selector(NamedTuple):
    text: str
    rule: Rule
    # The rule's declarations that are the same for every mail, by property, and the properties of the others.
    fixed: list[tuple[str, str]]
    varying: set[str]


def with_css_inlined(source: str) -> str:
    """The source compiles. Every Jinja2 tag keeps its line. Raises `TemplateFaultError`."""
    source = as_lexed(source)
    outline = Outline(source)
    rules = {block.outer: list(rules_in(outline.masked, *block.inner)) for block in outline.styles if _applies(block)}
    selectors = [each for found in rules.values() for rule in found for each in _selectors(outline, rule)]
    if not selectors:
        return source
    found = matches(outline, [selector.text for selector in selectors])
    edits, is_complete = _styled_elements(outline, selectors, found)
    if is_complete and not outline.has_unseen_markup:
        inlined = {index for match in found.values() for index in match.sure}
        inlined -= found[None].maybe if None in found else set()
        # A rule that matches nothing is there for a mail client's own markup, or for a state such as `:hover`.
        kept = {selector.rule.start for index, selector in enumerate(selectors) if index not in inlined}
        for block in outline.styles:
            edits += _without(outline, block, [rule for rule in rules.get(block.outer, ()) if rule.start not in kept])
    chunks, position = [], 0
    for edit in sorted(edits):
        chunks += [source[position : edit.start], edit.text]
        position = edit.end
    return "".join([*chunks, source[position:]])


def _applies(block: StyleBlock) -> bool:
    media = block.attributes["media"].value.strip().lower() if "media" in block.attributes else ""
    return media in ("", "all", "screen") and "data-css-inline" not in block.attributes


def _selectors(outline: Outline, rule: Rule) -> Iterator[_Selector]:
    is_fixed = not any(PRINT in text or outline.place_at(_first_word(outline, at)) for at, text in rule.selectors)
    fixed, varying = [], set()
    for position, text in rule.declarations:
        name, colon, value = (each.strip() for each in MASKS.sub("", text).partition(":"))
        if not colon:
            continue
        words = text.strip(f"{FLOW}{SILENT} \t\n")
        if is_fixed and not MASKS.search(words) and not outline.place_at(_first_word(outline, position)):
            fixed.append((name.lower(), f"{name}: {' '.join(filter(None, map(str.strip, value.splitlines())))}"))
        else:
            varying.add(name.lower())
    for _, text in rule.selectors:
        yield _Selector(MASKS.sub("", text).strip(), rule, fixed, varying)


def _first_word(outline: Outline, position: int) -> int:
    while position < len(outline.masked) and outline.masked[position] in f"{FLOW}{SILENT} \t\n":
        position += 1
    return position


def _styled_elements(
    outline: Outline, selectors: list[_Selector], found: dict[int | None, Match]
) -> tuple[list[_Edit], bool]:
    """The edits, and whether they say all that the rules do."""
    edits, is_complete, room = [], True, 2 * MAX_TEMPLATE_CHARACTERS
    for number, element in enumerate(outline.elements):
        if element.is_end or element.name in _NEVER_SHOWN:
            continue
        match, own = found.get(number), element.attributes.get("style")
        if match is None or element.is_unknown or (own and (own.is_conditional or own.span == (0, 0))):
            is_complete = False
            continue
        room -= sum(selectors[index].rule.end - selectors[index].rule.start for index in (*match.sure, *match.maybe))
        if room < 0:
            raise TemplateFaultError("the rules are too long for so many elements: use fewer, or turn inline_css off")
        varying = {_family(name) for index in (*match.sure, *match.maybe) for name in selectors[index].varying}
        varying |= {_family(name) for index in match.maybe for name, _ in selectors[index].fixed}
        is_complete &= not varying
        declarations = [each for index in match.sure for each in selectors[index].fixed]
        if style := _cascaded([text for name, text in declarations if _family(name) not in varying]):
            edits += _with_style(outline, element, style)
    return edits, is_complete


def _family(name: str) -> str:
    """Properties that a shorthand sets together are inlined together or not at all."""
    return "font" if name == "line-height" else name.lstrip("-").partition("-")[0]


def _cascaded(declarations: list[str]) -> str:
    # A later one wins as it did in the sheet. An earlier value of the same property may be a fallback, so it stays.
    return "; ".join(reversed(dict.fromkeys(reversed(declarations))))


def _with_style(outline: Outline, element: Element, style: str) -> list[_Edit]:
    style = escape(style if "'" in style else style.replace('"', "'"), quote=False)
    style = style.replace('"', "&quot;").replace("{", "&#123;")
    if (own := element.attributes.get("style")) is None:
        return [_Edit(element.name_end, element.name_end, f' style="{style}"')]
    # The element's own declarations come last, so they win.
    start, end = own.span
    match outline.masked[start]:
        case '"':
            return [_Edit(start + 1, start + 1, f"{style}; ")]
        case "'":
            return [_Edit(start + 1, start + 1, f"{style.replace(chr(39), '&#39;')}; ")]
    return [_Edit(start, start, f'"{style}; '), _Edit(end, end, '"')]


def _without(outline: Outline, block: StyleBlock, rules: list[Rule]) -> list[_Edit]:
    """Takes inlined rules out of a block that holds no Jinja2, and the block too if they were all of it."""
    (start, end), masked = block.outer, outline.masked
    if not rules or MASKS.search(masked, start, end):
        return []
    starts, ends = [block.inner[0], *(rule.end for rule in rules)], [*(rule.start for rule in rules), block.inner[1]]
    css = "".join(masked[first:last] for first, last in zip(starts, ends, strict=True))
    text = f"{masked[start : block.inner[0]]}{css}{masked[block.inner[1] : end]}" if css.strip() else ""
    lines = "\n" * (masked.count("\n", start, end) - text.count("\n"))
    return [_Edit(start, end, text + (lines if outline.is_raw(start) else f"{{# {lines} #}}"))]
