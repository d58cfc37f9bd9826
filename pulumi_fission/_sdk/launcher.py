"""The small script in Pulumi's plugin folder through which the engine starts the plugin."""

import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

EXECUTABLE = "pulumi-resource-fission"
# Pulumi looks on GitHub for a missing plugin that has no address. With this one it fails at once, and quotes the fix.
NO_DOWNLOAD = "run-pulumi-fission-install://"

# The project's own copy comes first, so that plugin and SDK are of one version. -P keeps the project's modules out.
_SHELL_SCRIPT = """#!/bin/sh
# Written by `pulumi-fission install`.
own="$PULUMI_RUNTIME_VIRTUALENV/bin"
if [ -n "$PULUMI_RUNTIME_VIRTUALENV" ] && [ -e "$own/{executable}" ] && [ -x "$own/python" ]; then
  exec "$own/python" -P -m pulumi_fission.provider "$@"
fi
python={python}
if [ ! -x "$python" ]; then
  echo "The Fission plugin was installed with $python, which is gone. Run pulumi-fission install again." >&2
  exit 1
fi
exec "$python" -P -m pulumi_fission.provider "$@"
"""
_BATCH_SCRIPT = '@"{python}" -P -m pulumi_fission.provider %*\n'


def version() -> str:
    from importlib import metadata  # slow to import, and most runs never ask

    return metadata.version("pulumi-fission")


def plugins_dir() -> Path:
    return Path(os.environ.get("PULUMI_HOME") or Path.home() / ".pulumi").absolute() / "plugins"


def is_installed() -> bool:
    """Being on the PATH does not count: Pulumi puts a project's virtualenv on its program's PATH, not on its own."""
    return any(plugins_dir().glob(f"resource-fission-v*/{EXECUTABLE}*"))


def is_on_path() -> bool:
    return not os.environ.get("PULUMI_IGNORE_AMBIENT_PLUGINS") and shutil.which(EXECUTABLE) is not None


def install() -> Path:
    """Write the launcher for this Python, in place of any earlier one of this version, and return its path."""
    folder = plugins_dir() / f"resource-fission-v{version()}"
    if os.name == "nt":
        path, script = folder / f"{EXECUTABLE}.cmd", _BATCH_SCRIPT.format(python=sys.executable)
    else:
        path = folder / EXECUTABLE
        script = _SHELL_SCRIPT.format(executable=EXECUTABLE, python=shlex.quote(sys.executable))
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        draft = Path(scratch, path.name)
        draft.write_text(script, encoding="utf-8")
        draft.chmod(0o755)
        draft.replace(path)
    # Pulumi hides a plugin whose download once failed, and trusts a schema that it cached.
    folder.with_name(f"{folder.name}.partial").unlink(missing_ok=True)
    for cached in folder.glob("schema-*.json"):
        cached.unlink(missing_ok=True)
    return path
