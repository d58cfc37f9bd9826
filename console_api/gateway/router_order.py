"""Which paths a route matches at Fission's router, and which of several routes gets a path there.

From Fission 1.26 the order is: exact paths, with or without variables, before prefixes; the longer prefix; the older
trigger, in whole seconds; its name. A prefix without a last slash is also an exact path.
Earlier releases have no order.

Paths here are without the tenant's namespace.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import product, zip_longest
from typing import NamedTuple

from pydantic_core import SchemaError, SchemaValidator, core_schema

from console_api.gateway.trigger_route import VARIABLE, Route

_ANYTHING_BELOW = "{rest:.*}"
_SAMPLES = (
    *(character * count for count in range(1, 41) for character in "1aA"),
    *("a1", "a-a", "a.a", "a/a", "1.1", "1.1.1", "v1", "2020-01-01", "11111111-1111-4111-8111-111111111111"),
)


class Rank(NamedTuple):
    """A route's place among those that match one path. The lowest answers."""

    is_prefix: bool
    negated_length: int
    created_at: str
    trigger: str


def rank(route: Route, path: str) -> Rank | None:
    """None if the route does not match the path."""
    for template in _templates(route):
        if _matches(template, path):
            is_prefix = route.is_prefix and template.endswith(_ANYTHING_BELOW)
            return Rank(is_prefix, -len(template.encode()) if is_prefix else 0, route.created_at, route.trigger)
    return None


def first_at_router(routes: Iterable[Route], path: str) -> Route | None:
    ranks = {route: found for route in routes if (found := rank(route, path))}
    return min(ranks, key=ranks.__getitem__, default=None)


def shared_paths(one: Route, other: Route) -> list[str]:
    """Paths that both routes match: one for each way in which they meet.

    Every path is checked. An overlap is missed only if it lies within a variable's own expression, at no literal part
    of the other route, and none of the sample values fits.
    """
    found = (
        next((path for path in _guesses(ours, theirs) if _matches(ours, path) and _matches(theirs, path)), None)
        for ours, theirs in product(_templates(one), _templates(other))
    )
    return list(dict.fromkeys(path for path in found if path is not None))


def segments_of(template: str) -> list[str]:
    """Split at the slashes that are not inside a variable."""
    hidden = VARIABLE.sub(lambda variable: variable[0].replace("/", "\0"), template)
    return [segment.replace("\0", "/") for segment in hidden.split("/")]


def _templates(route: Route) -> list[str]:
    """What the router registers for the route, the exact path first."""
    if not route.is_prefix:
        return [route.route]
    if route.has_optional_slash:
        return [route.route, f"{route.route}/"]
    if route.route.endswith("/"):
        return [route.route + _ANYTHING_BELOW]
    return [route.route, f"{route.route}/{_ANYTHING_BELOW}"]


def _guesses(one: str, other: str) -> Iterator[str]:
    ours, theirs = segments_of(one), segments_of(other)
    merged = [_segment_for([each for each in pair if each is not None]) for pair in zip_longest(ours, theirs)]
    yield "/".join(merged)
    # A variable that takes slashes shifts the segments after it.
    for base, rest in ((ours, theirs), (theirs, ours)):
        yield "/".join(merged[: len(base)])
        yield _filled("/".join(base))
        ending: list[str] = []
        for pair in zip(reversed(base), reversed(rest), strict=False):
            ending.insert(0, _segment_for(list(pair)))
            yield "/".join([*merged[: len(base) - len(ending)], *ending])
            yield "/".join([*merged[: len(base)], *map(_filled, rest[-len(ending) :])])


def _segment_for(segments: list[str]) -> str:
    """A value that all the segments match, or else the most literal one's."""
    own = [_filled(segment) for segment in sorted(segments, key=lambda segment: "{" in segment)]
    values = [*own, *_SAMPLES] if all("{" in segment for segment in segments) else own
    return next((value for value in values if all(_matches(segment, value) for segment in segments)), own[0])


def _filled(template: str) -> str:
    def sample(variable: re.Match[str]) -> str:
        values = (*_SAMPLES, *re.findall(r"[\w-]+", variable[2] or ""))
        return next((value for value in values if _matches(variable[0], value)), values[0])

    return VARIABLE.sub(sample, template)


def _matches(template: str, text: str) -> bool:
    if "{" not in template:
        return template == text
    matcher = _compiled(template)
    return matcher is not None and matcher.isinstance_python(text)


@lru_cache(maxsize=1024)
def _compiled(template: str) -> SchemaValidator | None:
    """None for a template that does not compile, which the router leaves out too.

    Not Python's `re`: whoever wrote the trigger chose the expression, and Rust's engine, like Go's, takes linear time.
    """
    pieces = VARIABLE.split(template)
    literals = [re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", literal) for literal in pieces[::3]]
    variables = [f"(?:{expression or '[^/]+'})" for expression in pieces[2::3]]
    body = "".join(literal + variable for literal, variable in zip(literals, [*variables, ""], strict=True))
    try:
        return SchemaValidator(core_schema.str_schema(pattern=f"^{body}$", regex_engine="rust-regex"))
    except SchemaError:
        return None
