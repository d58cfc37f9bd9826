"""Keeps the position in a pod's log, so that reading it again gives each line only once.

The kubelet can resume only at a whole second, lines can be equal in time and text, and a line of stderr may be stamped
before the line of stdout above it. So a read goes back a little, and skips each line as often as it was taken before.
"""

from collections import Counter, deque
from collections.abc import Generator, Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

LONGEST_LINE = 1024 * 1024
_OVERLAP = timedelta(seconds=2)

_Key = tuple[datetime, int]


class TimedLine(NamedTuple):
    """One line from the kubelet, with its timestamp."""

    time: datetime | None
    """None for what the kubelet says itself, such as that it cannot find the container."""
    text: bytes


class LineSplitter:
    """Cuts one answer of the kubelet, with timestamps, into lines. An endless line comes in pieces."""

    def __init__(self) -> None:
        self._pending = b""

    def feed(self, chunk: bytes) -> Iterator[TimedLine]:
        *lines, unfinished = (self._pending + chunk).split(b"\n")
        for line in lines:
            yield _entry((yield from _leading_pieces(line)))
        self._pending = yield from _leading_pieces(unfinished)

    def rest(self) -> TimedLine | None:
        """The last line, if it has no line end."""
        return _entry(self._pending) if self._pending else None


class LogPosition:
    """How far one pod's log has been taken."""

    def __init__(self, since: datetime | None) -> None:
        self._next_start = self._start = since
        self._recent: deque[_Key] = deque()
        self._to_skip: Counter[_Key] = Counter()

    def begin_read(self) -> datetime | None:
        """Return the time that a new read must start from. Earlier lines have been taken, or are not wanted."""
        self._to_skip, self._start = Counter(self._recent), self._next_start
        return self._start

    def take(self, time: datetime, text: bytes) -> bool:
        """Record a line. Returns False if an earlier read gave it."""
        key = time, hash(text)
        if self._start and time < self._start:
            return False
        if self._to_skip[key] > 0:
            self._to_skip[key] -= 1
            return False
        self._recent.append(key)
        while self._recent[0][0] < time - _OVERLAP:
            self.leave_out_before(self._recent.popleft()[0] + timedelta(microseconds=1))
        return True

    def leave_out_before(self, time: datetime) -> None:
        """Have later reads skip the lines before `time`."""
        self._next_start = max(self._next_start or time, time)


def _leading_pieces(line: bytes) -> Generator[TimedLine, None, bytes]:
    """Yield pieces of a line that is too long, and return the rest under the same timestamp.

    The cuts do not depend on how the bytes arrived.
    """
    while len(line) > LONGEST_LINE:
        yield _entry(line[:LONGEST_LINE])
        line = line[:64].partition(b" ")[0] + b" " + line[LONGEST_LINE:]
    return line


def _entry(line: bytes) -> TimedLine:
    stamp, _, text = line.partition(b" ")
    try:
        return TimedLine(datetime.fromisoformat(stamp.decode()).astimezone(UTC), text)
    except ValueError:
        return TimedLine(None, line)
