"""Runs background processes, and records them on disk so that a later command stops exactly these."""

import json
import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from fission_local.config import ClusterFolder, write_atomically
from fission_local.errors import LocalError


class Processes:
    """Starts, finds and stops a cluster's processes by name, through the files in its `run` folder."""

    def __init__(self, folder: ClusterFolder) -> None:
        self._folder = folder

    def start(self, name: str, argv: Sequence[str], env: Mapping[str, str] | None = None) -> None:
        with self._folder.log(name).open("wb") as log:
            try:
                child = subprocess.Popen(
                    argv,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    env=env,
                    cwd=self._folder.root,
                    start_new_session=True,
                )
            except OSError as error:
                raise LocalError(f"Could not run {argv[0]}: {error.strerror}.") from None
        self.record(name, child.pid)

    def record(self, name: str, pid: int) -> None:
        """Writes a running process's pid file. The process must lead its own process group."""
        with suppress(psutil.NoSuchProcess):
            started = _start_time(psutil.Process(pid))
            write_atomically(self._pid_file(name), json.dumps({"pid": pid, "started": started}))

    def forget(self, name: str) -> None:
        self._pid_file(name).unlink(missing_ok=True)

    def names(self) -> list[str]:
        return sorted(path.stem for path in (self._folder.root / "run").glob("*.pid"))

    def find(self, name: str) -> psutil.Process | None:
        """The recorded process, unless it has ended or its id now belongs to another."""
        try:
            record = json.loads(self._pid_file(name).read_text())
            process = psutil.Process(record["pid"])
            return process if abs(_start_time(process) - record["started"]) < 0.05 and _is_alive(process) else None
        except (FileNotFoundError, psutil.Error):
            return None

    def stop(self, name: str, grace: float) -> None:
        """Asks the process to end, and kills its group after `grace` seconds."""
        if process := self.find(name):
            with suppress(psutil.NoSuchProcess):
                process.terminate()
            _wait_for_exit(process, grace)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            _wait_for_exit(process, 10)
        self.forget(name)

    def failure(self, name: str, what: str) -> LocalError:
        log = self._folder.log(name)
        tail = "\n".join(log.read_text(errors="replace").splitlines()[-15:]) if log.exists() else ""
        return LocalError(f"{name} {what}. The end of {log}:\n{tail}")

    def _pid_file(self, name: str) -> Path:
        return self._folder.root / "run" / f"{name}.pid"


def _start_time(process: psutil.Process) -> float:
    # Linux derives the start from the boot time, which moves whenever the clock is set.
    return process.create_time() - (psutil.boot_time() if psutil.LINUX else 0)


def _is_alive(process: psutil.Process) -> bool:
    try:
        # A process shows as a zombie once its first thread has ended, and holds its ports until the last has.
        return process.is_running() and (process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1)
    except psutil.NoSuchProcess:
        return False


def _wait_for_exit(process: psutil.Process, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while _is_alive(process) and time.monotonic() < deadline:
        time.sleep(0.02)
