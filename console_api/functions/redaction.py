"""Takes variables' values out of a Function object, for a viewer."""

from typing import Any

from pulumi_fission.core import go_console
from pulumi_fission.core.apps.record import REVISIONS
from pulumi_fission.core.documents import Json
from pulumi_fission.core.metadata import annotations_of

# kubectl keeps a copy of the whole object. A revision's token makes its pod tell why it failed, with values and all.
_HIDDEN_ANNOTATIONS = (go_console.VARIABLES, "kubectl.kubernetes.io/last-applied-configuration", REVISIONS)


def without_values(function: Json) -> Json:
    annotations = {key: value for key, value in annotations_of(function).items() if key not in _HIDDEN_ANNOTATIONS}
    metadata = function["metadata"] | {"annotations": annotations}
    return function | {"metadata": metadata, "spec": _with_empty_env(function["spec"])}


def has_values_in_spec(function: Json) -> bool:
    """Whether another tool put variables' values in the spec itself, from where an export would copy them."""
    return bool(_with_empty_env(function["spec"]) != function["spec"])


def _with_empty_env(value: Any, is_env: bool = False) -> Any:
    """Empty the values in every `env` list: the Function's own, and its containers'."""
    if isinstance(value, list):
        return [_with_empty_env(item, is_env) for item in value]
    if isinstance(value, dict):
        return {key: "" if is_env and key == "value" else _with_empty_env(v, key == "env") for key, v in value.items()}
    return value
