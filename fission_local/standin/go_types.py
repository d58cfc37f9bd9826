"""Makes the edits that an object undergoes when Fission reads it into its Go types and writes it back.

A client that compares specs literally sees these as drift, so the stand-in has to make them too.
"""

from collections.abc import Callable
from copy import deepcopy

from fission_local.config import Json

_OMITTED_WHEN_ZERO = (
    "secrets",
    "configmaps",
    "functionTimeout",
    "concurrency",
    "requestsPerPod",
    "onceOnly",
    "retainPods",
)
_ALWAYS_WRITTEN = {"ExecutorType": "", "MinScale": 0, "MaxScale": 0, "TargetCPUPercent": 0, "SpecializationTimeout": 0}


def with_go_edits(change: Callable[[Json], None]) -> Callable[[Json], None]:
    """Wraps a change to a Function, so that Go's edits are made too whenever it changes anything."""

    def typed_change(function: Json) -> None:
        before = deepcopy(function)
        change(function)
        if function != before:
            _rewrite_function(function["spec"])

    return typed_change


def package_spec(spec: Json) -> Json:
    return spec | {field: {"checksum": {}} | (spec.get(field) or {}) for field in ("source", "deployment")}


def _rewrite_function(spec: Json) -> None:
    for field in _OMITTED_WHEN_ZERO:
        if not spec.get(field):
            spec.pop(field, None)
    spec.setdefault("resources", {})
    strategy = spec["InvokeStrategy"]
    strategy.setdefault("StrategyType", "")
    strategy["ExecutionStrategy"] = _ALWAYS_WRITTEN | strategy.get("ExecutionStrategy", {})
    spec["package"].setdefault("packageref", {}).setdefault("namespace", "")
    if not spec["package"].get("functionName"):
        spec["package"].pop("functionName", None)
