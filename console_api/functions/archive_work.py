"""Work that may copy whole archives, and so takes disk and threads out of all proportion to its request."""

from console_api.settings import ConsoleSettings
from console_api.shares import Turns

_READ_PATIENCE_SECONDS = 60


class ArchiveWork:
    def __init__(self, settings: ConsoleSettings) -> None:
        self.reading = Turns("reads of code at once", slots=8, each=2, patience=_READ_PATIENCE_SECONDS).turn
        # Apart, and with many slots, since a deploy keeps its turn while it waits for a build.
        patience = settings.build_timeout.total_seconds()
        self.deploying = Turns("zips and clones at once", slots=32, each=4, patience=patience).turn
