"""Which selectors match which elements of an outline, whatever the variables are.

css-inline answers that, and gives the order of the cascade. It sees only bare copies of the elements, and for each
selector a rule that sets a property named after it. It is never given a stylesheet's address.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, product

from adapters.outbound.rendering.limits import (
    MAX_INLINED_DEPTH,
    MAX_INLINED_ELEMENTS,
    MAX_INLINED_PAIRS,
    MAX_INLINED_SELECTORS,
    TemplateFaultError,
)
from adapters.outbound.rendering.markup import TAG, VOID
from adapters.outbound.rendering.outline import FLOW, MASKS, PRINT, SILENT, Block, Element, Outline

_MIN_DOCUMENTS = 4
_MAX_DOCUMENTS = 64
_MAX_SELECTOR_CHARACTERS = 300
_END_IS_OPTIONAL = {"p", "li", "dt", "dd", "td", "th", "tr", "option"}
_NO_TEXT = {"html", "head", "table", "thead", "tbody", "tfoot", "tr", "colgroup", *VOID}
_NUMBER = re.compile(r' data-postbridge="(\d+)"')
_MARK = re.compile(r"postbridge-(sure|maybe)-(\d+)")
_CLASS = re.compile(r"\.([\w-]+)")
_ID = re.compile(r"#[\w-]+")
_ATTRIBUTE_TEST = re.compile(r"\[\s*([\w-]+)[^]]*\]")
_POSITION = r":(?:(?:first|last|only|nth|nth-last)-(?:child|of-type)|empty|has)(?:\([^()]*\))?"
_POSITIONS = re.compile(rf":not\({_POSITION}\)|{_POSITION}")
_SIBLING = re.compile(r"[^\s>+~]+\s*[+~](?!=)\s*")
# Their cost grows faster than the document.
_COSTLY = re.compile(r":has\(|~(?!=)")
_ANCESTORS = re.compile(r"\A.*[\s>]", re.DOTALL)


@dataclass(slots=True)
class Match:
    """Selectors by their index: those that always match, in the order of the cascade, and those that sometimes do."""

    sure: list[int]
    maybe: set[int] = field(default_factory=set)


def matches(outline: Outline, selectors: list[str]) -> dict[int | None, Match]:
    """By index in `outline.elements`. None stands for elements that HTML implies, such as a <tbody> left out."""
    import css_inline  # Here, since most processes never need it.

    classes = {name for selector in selectors for name in _CLASS.findall(selector)}
    pairs = _checked_size(outline.elements, max(len(selectors), len(classes)))
    choices, are_all = _choices(outline.elements, MAX_INLINED_PAIRS // max(pairs, 1))
    rules = "".join(_marking_rules(outline, selectors, knows_ancestors=are_all))
    inliner = css_inline.CSSInliner(link_tags="remove", extra_css=rules)
    found: dict[int | None, Match] = {}
    for document in dict.fromkeys(_documents(outline.elements, classes, choices)):
        try:
            marked = inliner.inline(document)
        except css_inline.InlineError:
            raise TemplateFaultError("a selector cannot be read: correct the style block") from None
        for tag in TAG.finditer(marked):
            marks = _MARK.findall(tag[0])
            sure = [int(index) for kind, index in marks if kind == "sure" and int(index) < len(selectors)]
            number = _NUMBER.search(tag[0])
            match = found.setdefault(int(number[1]) if number else None, Match(sure if number else []))
            match.maybe |= {int(index) for _, index in marks if int(index) < len(selectors)} | set(match.sure)
            still = set(sure)
            match.sure = [index for index in match.sure if index in still]
            match.maybe -= set(match.sure)
    return found


def _checked_size(elements: list[Element], selectors: int) -> int:
    count = sum(not element.is_end for element in elements)
    depth = deepest = 0
    unclosed: Counter[str] = Counter()
    for element in elements:
        if element.name not in VOID and element.name not in _END_IS_OPTIONAL:
            change = -min(1, unclosed[element.name]) if element.is_end else 1
            unclosed[element.name] += change
            depth += change
            deepest = max(deepest, depth)
    for size, limit, what in (
        (count, MAX_INLINED_ELEMENTS, "elements"),
        (deepest, MAX_INLINED_DEPTH, "nested elements"),
        (selectors, MAX_INLINED_SELECTORS, "selectors"),
        (count * selectors, MAX_INLINED_PAIRS, "elements times selectors"),
    ):
        if size > limit:
            raise TemplateFaultError(f"more than the limit of {limit:,} {what}: use fewer, or turn inline_css off")
    return count * selectors


def _marking_rules(outline: Outline, selectors: list[str], *, knows_ancestors: bool) -> Iterator[str]:
    """A selector that hangs on a position or an attribute that varies is widened to all that it could match."""
    has_flow = FLOW in outline.masked or any(element.moves for element in outline.elements)
    varying = {"style"} | {
        name
        for element in outline.elements
        for name, attribute in element.attributes.items()
        if attribute.is_conditional or MASKS.search(attribute.value)
    }
    for index, selector in enumerate(selectors):
        if len(selector) > _MAX_SELECTOR_CHARACTERS:
            continue
        wide = _ATTRIBUTE_TEST.sub(lambda test: f"[{test[1]}]" if test[1].lower() in varying else test[0], selector)
        if has_flow or _COSTLY.search(wide):
            wide = _SIBLING.sub("", _POSITIONS.sub("[data-postbridge]", wide))
        if not knows_ancestors:
            wide = _ANCESTORS.sub("", wide)
        if wide == selector:
            yield f"{selector}{{postbridge-sure-{index}:0}}"
        if "id" in varying:
            wide = _ID.sub(r":is(\g<0>,[data-postbridge-id])", wide)
        if wide != selector:
            yield f"{wide}{{postbridge-maybe-{index}:0}}"
        if ancestors := _ANCESTORS.match(wide):
            yield f"[data-postbridge-moves]:is({wide[ancestors.end() :]}){{postbridge-maybe-{index}:0}}"


def _choices(elements: list[Element], affordable: int) -> tuple[list[dict[Block, int]], bool]:
    """Ways through the blocks whose branches leave an element open, and whether they are all the ways.

    Branches that close what they open need no choice: they can stand side by side in one document.
    """
    forks = list(dict.fromkeys(block for element in elements for block, _ in element.place if any(block.balances)))
    most = max(_MIN_DOCUMENTS, min(_MAX_DOCUMENTS, affordable))
    ways = list(islice(product(*(range(len(block.balances)) for block in forks)), most + 1))
    if len(ways) <= most:
        return [dict(zip(forks, way, strict=True)) for way in ways], True
    return [{block: min(n, len(block.balances) - 1) for block in forks} for n in range(_MIN_DOCUMENTS)], False


def _documents(elements: list[Element], classes: set[str], choices: list[dict[Block, int]]) -> Iterator[str]:
    for choice, possible in product(choices, (None, classes)):
        yield "<!doctype html>" + "".join(
            _copy(number, element, possible)
            for number, element in enumerate(elements)
            if all(choice.get(block, branch) == branch for block, branch in element.place)
        )


def _copy(number: int, element: Element, possible: set[str] | None) -> str:
    """With the classes that it always has or, given those that selectors name, with all that it may have."""
    if element.is_end:
        return f"</{element.name}>"
    values = {name: MASKS.sub("", attribute.value) for name, attribute in element.attributes.items()}
    if "style" in values:
        values["style"] = ""
    if names := _classes(element, possible):
        values["class"] = " ".join(names)
    elif "class" in values:
        values["class"] = ""
    if (own := element.attributes.get("id")) and (own.is_conditional or MASKS.search(own.value)):
        values |= {"id": "", "data-postbridge-id": ""}
    if element.moves:
        values["data-postbridge-moves"] = ""
    written = "".join(f' {name}="{value.replace(chr(34), "&quot;")}"' for name, value in values.items())
    # The text keeps `:empty` from matching. Parts of a table or of the head can hold none.
    return f'<{element.name} data-postbridge="{number}"{written}>{"" if element.name in _NO_TEXT else "x"}'


def _classes(element: Element, possible: set[str] | None) -> list[str]:
    attribute = element.attributes.get("class")
    value = attribute.value.replace(SILENT, "") if attribute else ""
    if possible is None:
        if attribute and attribute.is_conditional:
            return []
        # What stands before the first condition and after the last is always there.
        fixed = value if FLOW not in value else f"{value[: value.index(FLOW)]} {value[value.rindex(FLOW) + 1 :]}"
        return [name for name in fixed.split() if PRINT not in name]
    # `status-{{ kind }}` may be any class that begins so. Any other variable may give any class at all.
    stems = [(MASKS.split(word)[0], PRINT in word) for word in value.split() if MASKS.search(word)]
    is_open = element.is_unknown or any(prints and not stem.endswith(("-", "_")) for stem, prints in stems)
    beginnings = ("",) if is_open else tuple({stem for stem, _ in stems if stem})
    return sorted({*MASKS.sub(" ", value).split(), *(name for name in possible if name.startswith(beginnings))})
