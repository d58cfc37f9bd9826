"""The stand-ins for Fission's Node.js, PHP, Ruby and Perl images, whose servers are scripts.

The interpreters' versions are as close to those of the images as can be had.
"""

import hashlib
import shutil
import subprocess
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from fission_local import tools
from fission_local.runtimes.base import Runtime, Toolchain

NPM_TIMEOUT = 600


class NodeJS(Runtime):
    """Runs Node.js functions in an Express server, and builds them with npm."""

    name = "nodejs"
    # `require_module` came with the detection of ES modules by their syntax, which the image's Node.js has.
    toolchains = (
        Toolchain(
            ["sh", "-c", "command -v npm && node -e 'process.exit(+!process.features.require_module)'"], ["nodejs=22"]
        ),
    )

    def server_argv(self, root: Path) -> list[str]:
        # Without it, a package.json in a folder above the cluster's would decide what a .js file is.
        (root / "package.json").write_text("{}\n")
        return ["node", str(self.image / "server.cjs"), str(self._packages)]

    def prepare(self) -> None:
        _ = self._packages

    @cached_property
    def _packages(self) -> Path:
        """The folder in which Express is installed for the server. Functions cannot import from it."""
        lock = (self.image / "package-lock.json").read_bytes()
        folder = tools.cache_dir() / "node-server" / hashlib.sha256(lock).hexdigest()[:16]
        with tools.fill_once(folder) as needed:
            if needed:
                for name in ("package.json", "package-lock.json"):
                    shutil.copy(self.image / name, folder)
                self._install_in(folder)
        return folder

    def _install_in(self, folder: Path) -> None:
        command, env = ["npm", "ci", "--ignore-scripts"], self.builder(folder).env
        try:
            done = subprocess.run(command, env=env, cwd=folder, capture_output=True, text=True, timeout=NPM_TIMEOUT)
        except (OSError, subprocess.TimeoutExpired) as error:
            raise tools.ToolError(f"Could not install Express for Node.js functions: {error}") from error
        if done.returncode:
            raise tools.ToolError(f"Could not install Express for Node.js functions; check the network.\n{done.stderr}")

    def build_variables(self) -> Mapping[str, str]:
        return {"npm_config_audit": "false", "npm_config_fund": "false", "npm_config_update_notifier": "false"}


class Php(Runtime):
    """Runs PHP functions, and builds them with Composer."""

    name = "php"
    toolchains = (Toolchain(["php", "-r", "exit((int) (PHP_VERSION_ID < 80200));"], ["php>=8.3,<9"]),)

    def server_argv(self, root: Path) -> list[str]:
        return ["php", "-d", "display_errors=1", str(self.image / "server.php")]

    def build_variables(self) -> Mapping[str, str]:
        return {"COMPOSER_ALLOW_SUPERUSER": "1"}


class Ruby(Runtime):
    """Runs Ruby functions, and builds them with Bundler."""

    name = "ruby"
    toolchains = (
        Toolchain(["sh", "-c", "command -v bundle && ruby -e 'exit RUBY_VERSION.to_f >= 3.1'"], ["ruby=3.4"]),
    )

    def server_argv(self, root: Path) -> list[str]:
        return ["ruby", "-E", "UTF-8", "-I", str(self.image / "lib"), str(self.image / "server.rb")]


class Perl(Runtime):
    """Runs Perl functions. Fission has no builder for Perl, so there is no `build` command."""

    name = "perl"
    toolchains = (Toolchain(["perl", "-MJSON::PP", "-MEncode", "-MIO::Select", "-e", "use v5.26"], ["perl"]),)

    def server_argv(self, root: Path) -> list[str]:
        return ["perl", "-I", str(self.image / "lib"), str(self.image / "server.pl")]
