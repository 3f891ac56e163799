"""The values that a template is tried on."""

import json
from collections.abc import Iterable

import msgspec

from domain.failures import DeliveryError, Reason
from domain.templates import Template
from domain.variables import WrittenNumber

_decode = msgspec.json.Decoder(dict[str, object], float_hook=WrittenNumber).decode


def sample_text(template: Template) -> str:
    return json.dumps(_made_up([*template.required, *template.optional]), indent=2, ensure_ascii=False)


def read_samples(template: Template, text: str) -> dict[str, object]:
    """A required variable that the text lacks is made up, so that the preview keeps up with the typing."""
    try:
        return _made_up(template.required) | _decode(text.strip() or "{}")
    except (msgspec.DecodeError, RecursionError) as error:
        raise DeliveryError(Reason.MALFORMED_JSON, f"The sample values are not a JSON object: {error}") from None


def _made_up(names: Iterable[str]) -> dict[str, object]:
    return {name: _value_for(name) for name in names}


def _value_for(name: str) -> str:
    if name == "RecipientName":
        return "Ada Lovelace"
    return "https://example.com/" if name.lower().endswith(("url", "link")) else f"[{name}]"
