"""What `dev` shows: events and logs line by line, and on a terminal a table of the Apps that stays below them."""

import asyncio
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.box import HORIZONTALS
from rich.console import Console, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text

from pulumi_fission.cli.stack import StackResource
from pulumi_fission.cli.terminal import discard_stdout, printable
from pulumi_fission.provider.secrecy import Secrets

# Blank lines, the dots that Pulumi prints while it waits, and the stack's own progress, which its diagnostics repeat.
_IDLE_LINE = re.compile(r"\s*(@ \w+\.*)?\s*|[-+~ ]{4}pulumi:pulumi:Stack [^(].*")
_MOST_ROWS = 10
_SLOW_SECONDS = 3.0


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Rich would end the process here."""
        raise BrokenPipeError


class Screen:
    """The secrets of the stack's Fission resources are taken out of all that it shows."""

    def __init__(self) -> None:
        self.on_gone: Callable[[], object] = lambda: None
        """Is called, in any thread, when the terminal or the pipe has been closed."""
        self._secrets = Secrets()
        self._console = _Console(markup=False, highlight=False, emoji=False)
        self._views: dict[str, AppView] = {}
        self._status = ""
        self._live = Live(console=self._console, get_renderable=self._table, transient=True, auto_refresh=False)

    def __enter__(self) -> None:
        if self._console.is_interactive:
            self._live.start()

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        with self._writing():
            self._live.stop()

    def say(self, text: str, *, style: str = "") -> None:
        self.print(Text(self.safe(text), style))

    def warn(self, message: str) -> None:
        self.say(f"warning: {message}", style="yellow")

    def safe(self, text: str) -> str:
        return printable(self._secrets.scrub(text))

    def pulumi_line(self, line: str) -> None:
        if not _IDLE_LINE.fullmatch(line):
            self.print(Text.assemble(("pulumi | ", "dim"), self.safe(line.rstrip())))

    def running_up(self, reason: str) -> None:
        self._status = "Running pulumi up"
        self.print(Text.assemble(_clock(), f"Running pulumi up: {self.safe(reason)}"))
        self.refresh()

    def hide_secrets_of(self, resources: list[StackResource]) -> None:
        for resource in resources:
            self._secrets |= resource.secrets

    def show(self, resources: list[StackResource]) -> list["AppView"]:
        """One view for each, the same as before for a resource that stays."""
        count = Counter(resource.state.get("name") for resource in resources)
        self._views = {each.urn: self._views.get(each.urn) or AppView(self) for each in resources}
        for resource in resources:
            view, name = self._views[resource.urn], resource.state.get("name", "")
            view.name = name if count[name] == 1 else resource.id
            view.url, view.revision = resource.state.get("url"), resource.state.get("revision")
            view.status = Text()
        return list(self._views.values())

    def watching(self) -> None:
        self._status = "Watching for changes. Ctrl-C stops."
        if not self._console.is_interactive or len(self._views) > _MOST_ROWS:
            for view in self._views.values():
                self.say(f"{view.name}  {view.url or 'no URL'}")
        self.say(self._status, style="bold")
        self.refresh()

    def print(self, text: Text) -> None:
        with self._writing():
            self._console.print(text, soft_wrap=True)

    def refresh(self) -> None:
        if self._live.is_started:
            with self._writing():
                self._live.refresh()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Pulumi's state has to be saved even if nobody is reading: Ctrl-C also ends a `tee`."""
        try:
            yield
        except OSError:
            discard_stdout()
            self.on_gone()

    def _table(self) -> RenderableType:
        table = Table(box=HORIZONTALS, show_header=False, caption=Text(self._status), caption_justify="left")
        for overflow in ("fold", "fold", "ellipsis", "ellipsis"):
            table.add_column(overflow=overflow)
        for view in sorted(self._views.values(), key=lambda view: -view.changed_at)[:_MOST_ROWS]:
            revision = f"revision {view.revision}" if view.revision else ""
            url = self.safe(view.url or "no URL")
            table.add_row(Text(view.name, "bold"), Text(url, "cyan"), Text(revision), view.status)
        return table


class AppView:
    """One App's row, and its lines."""

    def __init__(self, screen: Screen) -> None:
        self.name = ""
        self.url: str | None = None
        self.revision: str | None = None
        self.status = Text()
        self.changed_at = 0.0
        self._screen = screen
        self._what = ""
        self._if_slow: asyncio.TimerHandle | None = None
        self._code_warnings: tuple[str, ...] = ()

    def deploying(self, what: str) -> None:
        self._what = what
        self._set_status(f"{what}: deploying", "yellow")
        self._if_slow = asyncio.get_running_loop().call_later(_SLOW_SECONDS, self._event, f"{what}: deploying", "")

    def progress(self, message: str) -> None:
        self._set_status(f"{self._what}: {message}", "yellow")

    def overtaken(self) -> None:
        self._end("", "")

    def deployed(self, revision: str | None, seconds: float, code_warnings: tuple[str, ...]) -> None:
        for warning in code_warnings:
            if warning not in self._code_warnings:
                self.warn(warning)
        self.revision, self._code_warnings = revision, code_warnings
        self._end(f"{self._what}: {seconds:.1f} s", "green")
        self._event(f"{self._what}: revision {revision} is serving after {seconds:.1f} s", "green")

    def unchanged(self) -> None:
        self._set_status("", "")
        self._event(f"its files are those of revision {self.revision} again", "green")

    def failed(self, message: str) -> None:
        self._end("the last save failed", "red")
        self._event(message, "red")

    def warn(self, message: str) -> None:
        self._event(f"warning: {message}", "yellow")

    def log(self, line: str) -> None:
        self._screen.print(Text.assemble((f"{self.name} | ", "cyan"), self._screen.safe(line)))

    def _event(self, text: str, style: str) -> None:
        self._screen.print(Text.assemble(_clock(), (f"{self.name}: ", "bold"), (self._screen.safe(text), style)))

    def _end(self, status: str, style: str) -> None:
        if self._if_slow:
            self._if_slow.cancel()
        self._set_status(status, style)

    def _set_status(self, text: str, style: str) -> None:
        self.status = Text(self._screen.safe(text).partition("\n")[0], style)
        self.changed_at = time.monotonic()
        self._screen.refresh()


def _clock() -> tuple[str, str]:
    return time.strftime("%H:%M:%S "), "dim"
