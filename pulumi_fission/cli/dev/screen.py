"""The output of `dev`: events and logs line by line, and on a terminal a table of the Apps below them."""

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
_PULUMI_NOISE = re.compile(r"\s*(@ \w+\.*)?\s*|[-+~ ]{4}pulumi:pulumi:Stack [^(].*")
_MAX_ROWS = 10
_SLOW_SECONDS = 3.0


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Raise, where Rich would end the process."""
        raise BrokenPipeError


class Screen:
    """Prints everything that `dev` shows, with the secrets of the stack's Fission resources removed."""

    def __init__(self) -> None:
        self.on_closed: Callable[[], object] = lambda: None
        """Called, from any thread, when the terminal or the pipe has been closed."""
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

    def print_line(self, text: str, *, style: str = "") -> None:
        self.print(Text(self.sanitize(text), style))

    def warn(self, message: str) -> None:
        self.print_line(f"warning: {message}", style="yellow")

    def sanitize(self, text: str) -> str:
        return printable(self._secrets.scrub(text))

    def print_pulumi_line(self, line: str) -> None:
        if not _PULUMI_NOISE.fullmatch(line):
            self.print(Text.assemble(("pulumi | ", "dim"), self.sanitize(line.rstrip())))

    def show_running_up(self, reason: str) -> None:
        self._status = "Running pulumi up"
        self.print(Text.assemble(_timestamp(), f"Running pulumi up: {self.sanitize(reason)}"))
        self.refresh()

    def hide_secrets_of(self, resources: list[StackResource]) -> None:
        for resource in resources:
            self._secrets |= resource.secrets

    def set_resources(self, resources: list[StackResource]) -> list["AppView"]:
        """Return a view for each resource, and drop the others. A resource that stays keeps its view."""
        count = Counter(resource.state.get("name") for resource in resources)
        self._views = {each.urn: self._views.get(each.urn) or AppView(self) for each in resources}
        for resource in resources:
            view, name = self._views[resource.urn], resource.state.get("name", "")
            view.name = name if count[name] == 1 else resource.id
            view.url, view.revision = resource.state.get("url"), resource.state.get("revision")
            view.status = Text()
        return list(self._views.values())

    def show_watching(self) -> None:
        self._status = "Watching for changes. Ctrl-C stops."
        if not self._console.is_interactive or len(self._views) > _MAX_ROWS:
            for view in self._views.values():
                self.print_line(f"{view.name}  {view.url or 'no URL'}")
        self.print_line(self._status, style="bold")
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
        """Survive a closed stdout. Ctrl-C also ends a `tee`, and Pulumi's state must still be saved."""
        try:
            yield
        except OSError:
            discard_stdout()
            self.on_closed()

    def _table(self) -> RenderableType:
        table = Table(box=HORIZONTALS, show_header=False, caption=Text(self._status), caption_justify="left")
        for overflow in ("fold", "fold", "ellipsis", "ellipsis"):
            table.add_column(overflow=overflow)
        for view in sorted(self._views.values(), key=lambda view: -view.changed_at)[:_MAX_ROWS]:
            revision = f"revision {view.revision}" if view.revision else ""
            url = self.sanitize(view.url or "no URL")
            table.add_row(Text(view.name, "bold"), Text(url, "cyan"), Text(revision), view.status)
        return table


class AppView:
    """Shows one App: its row in the table, its events and its log lines."""

    def __init__(self, screen: Screen) -> None:
        self.name = ""
        self.url: str | None = None
        self.revision: str | None = None
        self.status = Text()
        self.changed_at = 0.0
        self._screen = screen
        self._changes = ""
        self._slow_notice: asyncio.TimerHandle | None = None
        self._code_warnings: tuple[str, ...] = ()

    def deploying(self, changes: str) -> None:
        self._changes = changes
        status = f"{changes}: deploying"
        self._set_status(status, "yellow")
        self._slow_notice = asyncio.get_running_loop().call_later(_SLOW_SECONDS, self._print_event, status, "")

    def progress(self, message: str) -> None:
        self._set_status(f"{self._changes}: {message}", "yellow")

    def superseded(self) -> None:
        self._end_deploy("", "")

    def deployed(self, revision: str | None, seconds: float, code_warnings: tuple[str, ...]) -> None:
        for warning in code_warnings:
            if warning not in self._code_warnings:
                self.warn(warning)
        self.revision, self._code_warnings = revision, code_warnings
        self._end_deploy(f"{self._changes}: {seconds:.1f} s", "green")
        self._print_event(f"{self._changes}: revision {revision} is serving after {seconds:.1f} s", "green")

    def unchanged(self) -> None:
        self._set_status("", "")
        self._print_event(f"its files are those of revision {self.revision} again", "green")

    def failed(self, message: str) -> None:
        self._end_deploy("the last save failed", "red")
        self._print_event(message, "red")

    def warn(self, message: str) -> None:
        self._print_event(f"warning: {message}", "yellow")

    def log(self, line: str) -> None:
        self._screen.print(Text.assemble((f"{self.name} | ", "cyan"), self._screen.sanitize(line)))

    def _print_event(self, text: str, style: str) -> None:
        message = (self._screen.sanitize(text), style)
        self._screen.print(Text.assemble(_timestamp(), (f"{self.name}: ", "bold"), message))

    def _end_deploy(self, status: str, style: str) -> None:
        if self._slow_notice:
            self._slow_notice.cancel()
        self._set_status(status, style)

    def _set_status(self, text: str, style: str) -> None:
        self.status = Text(self._screen.sanitize(text).partition("\n")[0], style)
        self.changed_at = time.monotonic()
        self._screen.refresh()


def _timestamp() -> tuple[str, str]:
    return time.strftime("%H:%M:%S "), "dim"
