"""Models made from the domain's dataclasses, so that a new field appears in the API by itself."""

from collections.abc import Collection
from dataclasses import MISSING, fields
from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, create_model

# As `create_model` takes them: each name's type and default.
Fields = dict[str, tuple[Any, Any]]

Line = Annotated[str, Field(min_length=1, max_length=1000, pattern=r"^[^\x00-\x1f]*$")]


class Closed(BaseModel):
    # Ignoring a misspelt field would do something other than what the caller asked.
    model_config = ConfigDict(extra="forbid")


class Paging(Closed):
    limit: int = Field(100, ge=1, le=1000)
    after: Line | None = Field(None, description="The `next` of the page before.")


def written_fields(kind: Any, without: Collection[str] = ()) -> Fields:
    kept = (field for field in fields(kind) if field.name not in without)
    return {field.name: (field.type, ... if field.default is MISSING else field.default) for field in kept}


def shown_fields(kind: Any, without: Collection[str] = ()) -> Fields:
    """All are always present. The domain's times, which are seconds since 1970, are shown as RFC 3339."""
    times = {float: datetime, float | None: datetime | None}
    return {
        name: (times.get(type_, type_) if name == "at" or name.endswith("_at") else type_, ...)
        for name, (type_, _) in written_fields(kind, without).items()
    }


def model(name: str, of: Fields, base: type[BaseModel] = BaseModel) -> Any:
    definitions: dict[str, Any] = of
    return create_model(name, __base__=base, **definitions)


def listing(item: Any) -> Any:
    return model(f"{item.__name__}List", {"items": (list[item], ...)})


def page_of(item: Any) -> Any:
    following = Field(description="Give this as `after` for the next page. Null on the last.")
    return model(f"{item.__name__}Page", {"items": (list[item], ...), "next": (str | None, following)})


def page(found: list[Any], limit: int, cursor: str) -> dict[str, object]:
    """`found` was asked for with room for one more than `limit`, which shows whether a page follows."""
    return {"items": found[:limit], "next": getattr(found[limit - 1], cursor) if len(found) > limit else None}
