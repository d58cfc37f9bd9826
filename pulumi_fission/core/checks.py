"""Validates a resource's arguments and turns them into its model. Nothing here reaches the cluster."""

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
    """Build the model from `inputs`, and list the problems with them.

    Each field is validated by itself, so that known values are checked while others are UNKNOWN. `base` supplies the
    values that `inputs` lacks, and is not validated.

    An invalid value passes if the `existing` object already has it: some releases of Fission allow what others refuse.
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
        had_name = existing and existing.get("name") == resource.name
        tolerated = list(kind.load(existing).name_problems()) if existing and had_name else []
        problems += [Problem("name", reason) for reason in resource.name_problems() if reason not in tolerated]
    return resource, problems


def tolerated_problems(kind: type[Resource], inputs: Values) -> list[Problem]:
    """The problems that are tolerated in an existing object, but would be refused in a new one."""
    always_refused = check(kind, inputs, existing=inputs)[1]
    return [problem for problem in check(kind, inputs)[1] if problem not in always_refused]


def derive(resource: Resource) -> list[Problem]:
    """Fill in the resource's Derived fields, and return a failure as a problem. Blocks while it reads the code."""
    try:
        resource.derive()
    except InvalidInput as error:
        given = resource.given(*resource.code_fields) if isinstance(resource, HasCode) else []
        return [Problem(given[0] if given else "name", str(error))]
    return []


def check_or_raise(kind: type[R], inputs: Values, base: Values | None = None) -> R:
    """Like `check`, but raises InvalidInput if there are problems. The Derived fields are not filled in."""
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
