"""How a front end that limits storage takes part in making an App's new Package."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Protocol

from pulumi_fission.core.apps.record import AppRecord, Revision
from pulumi_fission.core.documents import Json


@dataclass(frozen=True)
class NewPackage:
    """A Package that a create or an update is about to make."""

    namespace: str
    name: str
    builds: bool
    # The App that it is for, as it is now. None for a create.
    record: AppRecord | None = None
    # How many revisions that App keeps, the new one included.
    kept_revisions: int = 1


class StorageClaim(Protocol):
    """The room for one new Package. It is held until the change ends, and what it raises undoes the change."""

    @property
    def dropped_packages(self) -> Collection[str]:
        """The Packages of the kept revisions that the App gives up for the new one, if the change succeeds."""

    async def before_upload(self, size: int) -> dict[str, str]:
        """Take room for the archive. Returns annotations for the Package."""

    async def after_create(self) -> None:
        """Note that the Package exists."""

    async def after_build(self, package: Json) -> Json:
        """Take room for what the build made. Returns the Package as it is then."""

    def after_drop(self, revisions: list[Revision]) -> None:
        """Note which revisions the App has given up. That comes after the change has ended."""
