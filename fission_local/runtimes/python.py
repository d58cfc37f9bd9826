"""The stand-in for Fission's Python images."""

import sys
import sysconfig
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib import metadata, util
from pathlib import Path

from fission_local import tools
from fission_local.runtimes.base import Runtime

# Any that this virtualenv lacks is missing from the server too, and a function must list it in requirements.txt.
_IMAGE_PACKAGES = (
    "blinker certifi chardet charset-normalizer click flask gevent greenlet hiredis httplib2 idna importlib-metadata "
    "itsdangerous jinja2 markupsafe pyparsing python-dateutil redis requests sentry-sdk six urllib3 werkzeug zipp"
)


class Python(Runtime):
    """Runs Python functions on this process's interpreter, with only the packages that Fission's image has."""

    name = "python"

    def server_argv(self, root: Path) -> list[str]:
        site = root / "site-packages"
        site.mkdir(exist_ok=True)
        for installed in _image_files():
            link = site / installed.name
            link.unlink(missing_ok=True)
            link.symlink_to(installed)
        return [sys.executable, "-S", "-u", str(self.image / "server.py"), str(site)]

    def build_variables(self) -> Mapping[str, str]:
        # Compiled dependencies must match the server's interpreter, so bin/python3 and bin/pip3 run that one.
        return {
            "FISSION_LOCAL_PYTHON": sys.executable,
            "FISSION_LOCAL_PIP": str(_pip()),
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "PIP_NO_WARN_CONFLICTS": "1",
        }


@cache
def _image_files() -> set[Path]:
    """The top-level files and folders of the image's packages, as far as they are installed."""
    found = set()
    for name in _IMAGE_PACKAGES.split():
        with suppress(metadata.PackageNotFoundError):
            distribution = metadata.distribution(name)
            tops = {file.parts[0] for file in distribution.files or ()} - {"..", "__pycache__"}
            found |= {Path(str(distribution.locate_file(top))) for top in tops}
    return found


def _pip() -> Path:
    """A script that runs pip on any interpreter. A virtualenv made by uv has no pip of its own."""
    if (spec := util.find_spec("pip")) and spec.origin:
        return Path(spec.origin).with_name("__pip-runner__.py")
    for wheel in Path(sysconfig.get_path("stdlib")).glob("ensurepip/_bundled/pip-*.whl"):
        return wheel / "pip"
    return next(tools.install(["pip"]).parent.glob("lib/python*/site-packages/pip/__pip-runner__.py"))
