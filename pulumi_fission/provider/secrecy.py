"""Tracks which values of a request are secret, to encrypt them in the answer and keep them out of messages."""

from collections.abc import Mapping
from typing import Any

from pulumi_fission.core.kinds.fields import Derived, Output, marker
from pulumi_fission.core.scrubbing import scrub, texts_in
from pulumi_fission.provider.shapes import Object

Path = tuple[str | int, ...]


class Secrets:
    """The paths and texts of the secret values in a set of properties."""

    def __init__(self) -> None:
        self.paths: set[Path] = set()
        self.texts: set[str] = set()

    def add(self, path: Path, value: Any) -> None:
        self.paths.add(path)
        self.texts.update(texts_in(value))

    def __or__(self, other: "Secrets") -> "Secrets":
        both = Secrets()
        both.paths, both.texts = self.paths | other.paths, self.texts | other.texts
        return both

    def covers(self, path: Path) -> bool:
        return any(path[:length] in self.paths for length in range(1, len(path) + 1))

    def paths_in(self, values: Mapping[str, Any], shape: Object) -> set[Path]:
        """What to encrypt in `values`: these secrets, what was worked out from them, and outputs that quote one."""
        chosen = [shape.by_name[str(path[0])] for path in self.paths if path[0] in shape.by_name]
        if all(each.secret for each in chosen):
            return self.paths  # the models mark what follows from a field that is always secret
        return self.paths | {
            (name,)
            for name, each in shape.by_name.items()
            if marker(each.field, Derived)
            or (marker(each.field, Output) and (name.endswith("_digest") or self._quoted_in(values.get(name))))
        }

    def scrub(self, message: str) -> str:
        return scrub(message, self.texts)

    def _quoted_in(self, value: Any) -> bool:
        return any(self.scrub(text) != text for text in texts_in(value))
