"""Gives a builder that exists already the memory that a new one would get."""

from pulumi_fission.core.documents import Json, at, normalized


def raise_memory_limits(builder: Json, wanted: Json) -> None:
    """Edit an Environment's `spec.builder`. No limit is lowered, so one that an operator has raised stays."""
    if container := wanted.get("container"):
        _raise_limit(builder.setdefault("container", {"name": container["name"]}), container)
    for container in at(wanted, "podspec.containers") or []:
        containers = builder.setdefault("podspec", {}).setdefault("containers", [])
        if live := next((each for each in containers if each["name"] == container["name"]), None):
            _raise_limit(live, container)
        else:
            containers.append(container)


def _raise_limit(container: Json, wanted: Json) -> None:
    if _memory_limit(container) < _memory_limit(wanted):
        limits = container.setdefault("resources", {}).setdefault("limits", {})
        limits["memory"] = wanted["resources"]["limits"]["memory"]


def _memory_limit(container: Json) -> float:
    return float(normalized(at(container, "resources.limits.memory") or "0", "memory", "limits") or 0)
