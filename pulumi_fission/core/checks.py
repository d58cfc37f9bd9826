"""Arguments become a model here, or a list of what is wrong with them. Nothing here reaches the cluster."""

import difflib
from typing import TypeVar

from pydantic import ValidationError

from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.kinds.code import HasCode
from pulumi_fission.core.kinds.fields import is_argument
from pulumi_fission.core.kinds.resource import Resource
from pulumi_fission.core.values import Problem, Values, is_known

R = TypeVar("R", bound=Resource)


def check(
    kind: type[R], inputs: Values, base: Values | None = None, existing: Values | None = None
) -> tuple[R, list[Problem]]:
    """Field by field, so that what is known is checked while the rest is UNKNOWN. `base` is taken on trust.

    A value that the `existing` object has may stay, valid or not: some releases of Fission allow what others refuse.
    """
    resource = kind.load({name: value for name, value in (base or {}).items() if name not in inputs})
    problems: list[Problem] = []
    arguments = [name for name, field in kind.model_fields.items() if is_argument(field)]
    for name, value in inputs.items():
        if name not in kind.model_fields:
            close = difflib.get_close_matches(name, arguments, 1)
            problems.append(Problem(name, "is not an argument" + (f"; did you mean {close[0]}?" if close else "")))
        elif value is None or name not in arguments:
            continue
        elif not is_known(value):
            setattr(resource, name, getattr(kind.load({name: value}), name))
        else:
            try:
                kind.__pydantic_validator__.validate_assignment(resource, name, value)
            except ValidationError as error:
                if existing and _is_unchanged(kind, name, value, existing, error):
                    setattr(resource, name, getattr(kind.load({name: value}), name))
                else:
                    problems += _problems(error)
    for name, field in kind.model_fields.items():
        if field.is_required() and ((base or {}) | inputs).get(name) is None:
            problems.append(Problem(name, "is required"))
    if not problems:
        resource.complete()
        problems += resource.problems()
    return resource, problems


def kept_problems(kind: type[Resource], inputs: Values) -> list[Problem]:
    """What an existing object may keep, but a new one may not have."""
    anyway = check(kind, inputs, existing=inputs)[1]
    return [problem for problem in check(kind, inputs)[1] if problem not in anyway]


def derive(resource: Resource) -> list[Problem]:
    """Blocks while it reads the code."""
    try:
        resource.derive()
    except InvalidInput as error:
        given = resource.given(*resource.code_fields) if isinstance(resource, HasCode) else []
        return [Problem(given[0] if given else "name", str(error))]
    return []


def checked(kind: type[R], inputs: Values, base: Values | None = None) -> R:
    """The model, without its Derived fields, or InvalidInput."""
    resource, problems = check(kind, inputs, base)
    if problems:
        given = (base or {}) | inputs
        listed = "; ".join(str(problem).rstrip(".") for problem in problems)
        raise InvalidInput(f"{kind.__name__} {given.get('namespace')}/{str(given.get('name'))[:100]}: {listed}.")
    return resource


def _is_unchanged(kind: type[Resource], name: str, value: object, existing: Values, error: ValidationError) -> bool:
    # Loading fills in nested defaults, but would also drop a misspelt key.
    if any(detail["type"] == "extra_forbidden" for detail in error.errors()):
        return False
    return bool(kind.load({name: value}).values().get(name) == kind.load(existing).values().get(name))


def _problems(error: ValidationError) -> list[Problem]:
    problems = []
    for detail in error.errors(include_input=False, include_url=False):
        field, *inner = (str(part) for part in detail["loc"] if part != "[key]")
        reason = detail["msg"].removeprefix("Value error, ").replace("Input should", "should", 1)
        problems.append(Problem(field, f"{'.'.join(inner)}: {reason}" if inner else reason))
    return problems
