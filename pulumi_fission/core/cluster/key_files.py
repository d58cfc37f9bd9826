"""A folder for the keys and certificates that the Kubernetes client writes out, which lasts only while they are read.

The client would delete them at exit, but Pulumi kills its plugins. It reuses its files between threads, so these share
one folder, and it writes a file again that has gone.
"""

import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_lock = threading.Lock()
_users: list[str] = []


@contextmanager
def key_folder() -> Iterator[str]:
    with _lock:
        _users.append(folder := _users[0] if _users else tempfile.mkdtemp(prefix="pulumi-fission-"))
    try:
        yield folder
    finally:
        with _lock:
            _users.pop()
            if not _users:
                shutil.rmtree(folder, ignore_errors=True)
