"""Runs a runtime's server or builder as the executor and the builder do."""

import socket
import subprocess
import time
from contextlib import contextmanager

import httpx

from fission_local.runtimes import RUNTIMES
from tests.support import PLAIN_HTTP


def lay_out(target, package):
    """Writes a package at `target`: one file (text or bytes), or a folder ({path: text})."""
    files = {target / name: text for name, text in package.items()} if isinstance(package, dict) else {target: package}
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return target


class Pod(httpx.Client):
    """An HTTP client for one running server, which can also specialize it and read its log."""

    def __init__(self, root, port, process):
        super().__init__(base_url=f"http://127.0.0.1:{port}", timeout=60, **PLAIN_HTTP)
        self.root, self.process = root, process

    @property
    def log(self):
        return (self.root / "log").read_text()

    def specialize(self, package, entrypoint=""):
        return self.specialize_from(lay_out(self.root / "userfunc/deployarchive", package), entrypoint)

    def specialize_from(self, path, entrypoint=""):
        return self.post("/v2/specialize", json={"filepath": str(path), "functionName": entrypoint}).status_code

    def specialize_v1(self, package):
        lay_out(self.root / "userfunc/user", package)
        return self.post("/specialize").status_code


@contextmanager
def running(language, root, port=0):
    with socket.create_server(("127.0.0.1", port)) as free:
        port = free.getsockname()[1]
    command = RUNTIMES[language].server(root, port)
    env = command.env | {"FISSION_SECRETS_DIR": str(root / "secrets")}
    with (root / "log").open("w") as log:
        process = subprocess.Popen(command.argv, env=env, cwd=command.cwd, stdout=log, stderr=log)
    try:
        with Pod(root, port, process) as pod:
            deadline = time.monotonic() + 120
            while not accepts(port):
                assert process.poll() is None and time.monotonic() < deadline, pod.log
                time.sleep(0.01)
            yield pod
    finally:
        process.kill()
        process.wait()


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def build(language, root, package, command="build", **variables):
    """Returns the finished process and the path of what it built."""
    source, built = lay_out(root / "source", package), root / "built"
    builder = RUNTIMES[language].builder(root)
    variables = {"FISSION_DEPENDENCIES_DIR": str(root / "kept")} | variables
    done = subprocess.run(
        [*builder.argv, *command.split()],
        env=builder.env | {"SRC_PKG": str(source), "DEPLOY_PKG": str(built)} | variables,
        cwd=source if source.is_dir() else root,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=590,
    )
    return done, built
