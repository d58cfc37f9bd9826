"""The stand-in for Fission's Go images."""

import hashlib
import os
import subprocess
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from fission_local import tools
from fission_local.runtimes.base import Runtime, Toolchain

COMPILE_TIMEOUT = 1800


class Go(Runtime):
    """Runs and builds Go functions.

    They are plugins, so the server is compiled on this machine, once, by the toolchain that builds them.
    """

    name = "go"
    toolchains = (
        Toolchain(
            ["sh", "-c", r"GOTOOLCHAIN=local go version | grep -E 'go1\.(2[6-9]|[3-9][0-9])'"], ["go-nocgo=1.26"]
        ),
        Toolchain(["sh", "-c", "echo '#include <dlfcn.h>' | cc -E -"], ["c-compiler"]),
    )

    def prepare(self) -> None:
        _ = self._server

    def server_argv(self, root: Path) -> list[str]:
        return [str(self._server)]

    def build_variables(self) -> Mapping[str, str]:
        # A plugin loads only into a program built the same way, so the developer's own settings must not apply.
        # An empty GOFLAGS would fall back to `go env -w`, hence a flag that changes nothing.
        fixed = {"CGO_ENABLED": "1", "CC": "cc", "GOFLAGS": "-buildvcs=false", "GOTOOLCHAIN": "local", "GOWORK": "off"}
        return fixed | {"GO111MODULE": "on", "GOROOT": "", "GOOS": "", "GOARCH": ""}

    @cached_property
    def _server(self) -> Path:
        source = self.image / "server.go"
        build = self._go("env", "GOVERSION", "GOROOT", "GOARCH") + source.read_text()
        folder = tools.cache_dir() / "go-server" / hashlib.sha256(build.encode()).hexdigest()[:16]
        with tools.fill_once(folder) as needed:
            if needed:
                self._go("build", "-o", str(folder / "server"), str(source))
        return folder / "server"

    def _go(self, *arguments: str) -> str:
        env = self.builder(Path(os.curdir)).env
        try:
            done = subprocess.run(
                ["go", *arguments], env=env, cwd=self.image, capture_output=True, text=True, timeout=COMPILE_TIMEOUT
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise tools.ToolError(f"Could not compile the server for Go functions: {error}") from error
        if done.returncode:
            raise tools.ToolError(
                f"Could not compile the server for Go functions; check `go` and `cc` on PATH.\n{done.stderr.strip()}"
            )
        return done.stdout
