"""The `checks` argument of an App: requests that new code must answer correctly before it gets traffic."""

from typing import Annotated

from pydantic import AfterValidator, Field

from pulumi_fission.core.kinds.rules import METHODS, matching, one_of
from pulumi_fission.core.kinds.shape import Shape

RequestPath = Annotated[str, AfterValidator(matching(r"/\S*", "a path that starts with /", 2000, characters=r"\S"))]
_TOKEN = r"[!#$%&'*+.^_`|~0-9A-Za-z-]"
_HeaderName = Annotated[str, AfterValidator(matching(f"{_TOKEN}+", "a header's name", characters=_TOKEN))]
_HeaderValue = Annotated[str, Field(pattern=r"^[^\x00-\x08\x0a-\x1f\x7f]*$", max_length=8000)]


class Check(Shape):
    """A request to the new code, and the answer that it must give."""

    path: RequestPath = Field("/", description="The path and query, with or without the App's `route` in front.")
    method: Annotated[str, one_of(*(name for name in METHODS if name != "CONNECT"))] | None = Field(
        None, description="Defaults to `POST` with a `body`, and otherwise to `GET` if the route takes that."
    )
    headers: dict[_HeaderName, _HeaderValue] | None = Field(None, description="The request's headers.")
    body: str | None = Field(
        None, max_length=1_000_000, description="The request's body. JSON gets its `Content-Type` by itself."
    )
    status: int | None = Field(None, ge=200, le=599, description="The expected status. Defaults to any below 400.")
    contains: str | None = Field(None, min_length=1, description="Text that the answer's body must have.")
