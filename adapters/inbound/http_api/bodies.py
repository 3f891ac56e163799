"""Reading request bodies, within limits."""

from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from starlette.requests import ClientDisconnect, Request

from adapters.inbound.http_api.problems import ApiError, failed_validation
from domain.failures import Reason
from domain.variables import WrittenNumber
from postbridge_sdk import MAX_MESSAGE_BYTES, _wire

Model = TypeVar("Model", bound=BaseModel)


async def read_body(request: Request, limit: int = MAX_MESSAGE_BYTES) -> bytes:
    if int(request.headers.get("content-length", 0)) > limit:
        raise _too_large(limit)
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise _too_large(limit)
    except ClientDisconnect:
        raise ApiError(400, Reason.MALFORMED_JSON, "The body was cut short.") from None
    return bytes(body)


async def read_json(request: Request) -> dict[str, Any]:
    """Whatever the Content-Type says, since `curl -d` calls everything a form."""
    return _wire.read_object(await read_body(request), "The body", WrittenNumber)


def validated(model: type[Model], document: dict[str, Any]) -> Model:
    try:
        # Strict mode takes a string for an enum, or an array for a tuple, only from JSON text.
        return model.model_validate_json(_wire.write_json(document), strict=True)
    except ValidationError as error:
        raise failed_validation(error.errors()) from None


def _too_large(limit: int) -> ApiError:
    return ApiError(413, Reason.TOO_LARGE, f"The body is larger than {limit:,} bytes.")
