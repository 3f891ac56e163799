"""From JSON to a request for one mail. The models only describe it: reading is by hand, for speed."""

from typing import Annotated, Any

from pydantic import Field

from adapters.inbound.http_api.models import Closed
from adapters.inbound.http_api.problems import invalid
from domain.catalog import Service
from domain.requests import Letter, Origin, Request, Source
from postbridge_sdk import MAX_IDENTIFIER_LENGTH, _wire

Identifier = Annotated[str, Field(min_length=1, max_length=MAX_IDENTIFIER_LENGTH)]


class Addressee(Closed):
    email: Identifier = Field(examples=["ada@example.com"])
    name: str | None = Field(None, max_length=MAX_IDENTIFIER_LENGTH)


class Email(Closed):
    template: Identifier
    language: Identifier | None = Field(None, description="Matched exactly. By default, the service's.")
    to: Addressee
    variables: dict[str, Any] | None = None
    correlation_id: Identifier | None = Field(None, description="In place of the `X-Correlation-Id` header.")


_EMAIL_FIELDS = frozenset(Email.model_fields)
_ADDRESSEE_FIELDS = frozenset(Addressee.model_fields)


def request_from(email: dict[str, Any], source: bytes, service: Service, key: str, correlation: str | None) -> Request:
    """`source` is the JSON that `email` was read from. Raises `WireError` or `ApiError`."""
    _refuse_unknown(email, _EMAIL_FIELDS)
    if not isinstance(to := email.get("to"), dict):
        raise invalid(['to: must be an object, as in {"email": "ada@example.com"}'])
    _refuse_unknown(to, _ADDRESSEE_FIELDS, "to.")
    name, variables = to.get("name"), email.get("variables")
    is_nameless = name is None or (isinstance(name, str) and not name.strip())
    letter = Letter(
        _wire.identifier(email.get("template"), "template"),
        _optional(email, "language") or service.default_language,
        _wire.text(to.get("email"), "to.email").strip(),
        "" if is_nameless else _wire.mend(_wire.text(name, "to.name")),
        {} if variables is None else _wire.variables(variables, "variables", source),
    )
    origin = Origin(Source.HTTP, correlation_id=_optional(email, "correlation_id") or correlation)
    return Request(service.name, key, letter, origin)


def _optional(email: dict[str, Any], field: str) -> str | None:
    return None if (value := email.get(field)) is None else _wire.identifier(value, field)


def _refuse_unknown(given: dict[str, Any], known: frozenset[str], prefix: str = "") -> None:
    if not known.issuperset(given):
        raise invalid(
            f"{prefix}{name}: is not one of {', '.join(sorted(known))}" for name in given if name not in known
        )
