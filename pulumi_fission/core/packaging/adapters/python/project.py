"""Where the user's code and its packages are, and the variables that it gets."""

from __future__ import annotations

import json
import os
import re
import sys
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
ADAPTER = HERE.name.removeprefix("_").removesuffix("_python")
SETTINGS: dict[str, Any] = json.loads((ROOT / f"{ADAPTER}.json").read_bytes())
PROJECT = ROOT / SETTINGS.get("folder", "")
SECRETS = Path(os.environ.get("FISSION_SECRETS_DIR") or "/secrets")

# pip checks hashes for all of a run's packages or for none, and cannot add to a folder that it has filled.
HASHED, UNHASHED, SERVERS = (HERE / "installed" / name for name in ("hashed", "unhashed", "servers"))


def enter() -> None:
    """Move to the code's own folder, and export the keys of the function's Secrets."""
    os.chdir(PROJECT)
    for file in sorted(SECRETS.glob("*/*/*")):
        if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", file.name):
            try:
                os.environ[file.name] = os.fsdecode(file.read_bytes())
            except (OSError, ValueError) as error:
                print(f"cannot set the variable {file.name}: {error}", file=sys.stderr)
