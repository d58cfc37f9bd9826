"""Pulumi's type tokens for the kinds and look-ups, and reading a URN."""

from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.kinds import KINDS, Resource

PACKAGE = "fission"


def token(name: str) -> str:
    return f"{PACKAGE}:index:{name}"


RESOURCES = {token(name): kind for name, kind in KINDS.items()}
LOOK_UPS = {token(f"get{name}"): KINDS[name] for name in ("Environment", "Function")}


def kind_of(urn: str) -> type[Resource]:
    return kind_for(urn.split("::", 3)[2].rpartition("$")[2], RESOURCES)


def name_of(urn: str) -> str:
    return urn.split("::", 3)[3]


def kind_for(wanted: str, among: dict[str, type[Resource]]) -> type[Resource]:
    if wanted not in among:
        raise InvalidInput(f"The Fission provider has no {wanted}. Use one of: {', '.join(among)}.")
    return among[wanted]
