"""Runs on Fission's builder: installs the project's packages, and the servers that an application needs.

Each lock file is read by its own tool. pip does the installing, since the builder's mirror and credentials are pip's.
"""

from __future__ import annotations

import compileall
import os
import py_compile
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from .project import HASHED, PROJECT, ROOT, SERVERS, SETTINGS, UNHASHED

TOOLS = {
    "uv": ["uv==0.13.15"],
    "poetry": ["poetry==2.5.3", "poetry-plugin-export==1.10.1"],
    "pipenv": ["pipenv==2026.14.2"],
}
SERVER_PACKAGES = {
    "uvicorn": ["uvicorn==0.58.0", "httptools==0.9.0", "h11==0.16.0", "click==8.5.1"],
    "waitress": ["waitress==3.0.2"],
}
STEP_SECONDS = 3000
PLAN = SETTINGS["build"]
FOLDER = PROJECT / PLAN.get("folder", "")


def run(command: list[str], *, capture: bool = False, **variables: str) -> str:
    output = subprocess.PIPE if capture else None
    done = subprocess.run(command, cwd=FOLDER, env=os.environ | variables, stdout=output, timeout=STEP_SECONDS)
    if done.returncode:
        sys.exit(done.returncode)  # The tool has said why.
    return done.stdout.decode() if capture else ""


def pip_install(target: Path, *arguments: str) -> None:
    run(["pip3", "install", "--no-compile", "--target", str(target), *arguments], PIP_ROOT_USER_ACTION="ignore")


def run_tool(scratch: Path, tool: str, *arguments: str) -> str:
    """What it prints. It is installed outside the package, and does not ship."""
    if not (scratch / tool).exists():
        pip_install(scratch / tool, "--quiet", *TOOLS[tool])
    command = [str(scratch / "uv/bin/uv")] if tool == "uv" else [sys.executable, "-m", tool]
    variables = {"UV_PYTHON": sys.executable, "UV_PYTHON_DOWNLOADS": "never", "POETRY_VIRTUALENVS_CREATE": "false"}
    return run([*command, *arguments], capture=True, PYTHONPATH=str(scratch / tool), **variables)


def install_exported(scratch: Path, requirements: str) -> None:
    lines = [line.strip() for line in requirements.replace("\\\n", " ").splitlines()]
    # An editable install would point at the builder's disk.
    lines = [re.sub(r"^-e\s+", "", line) for line in lines if line and not line.startswith("#")]
    options = [line for line in lines if line.startswith("-")]
    for target in (HASHED, UNHASHED):
        if wanted := [line for line in lines if line not in options and ("--hash=" in line) == (target == HASHED)]:
            listing = scratch / f"{target.name}.txt"
            listing.write_text("\n".join(options + wanted), encoding="utf-8")
            pip_install(target, "--no-deps", "--requirement", str(listing))


def install_project(scratch: Path) -> None:
    if PLAN.get("lock"):
        print(run_tool(scratch, *PLAN["lock"]))
    if PLAN.get("export"):
        requirements = run_tool(scratch, *PLAN["export"])
        install_exported(scratch, requirements)
        # Poetry marks every package with the project's range of Pythons, and pip passes over those outside it.
        if PLAN["export"][0] == "poetry" and "python_" in requirements and not is_installed("*"):
            version = sys.version.split()[0]
            sys.exit(f"None of the dependencies is for Python {version}, the image's. Allow it in pyproject.toml.")
    elif PLAN.get("pylock"):  # It names each file's address, so no mirror comes into it.
        run_tool(scratch, "uv", "pip", "install", "--target", str(HASHED), "--no-editable", "-r", PLAN["pylock"])
    elif PLAN.get("pip"):
        pip_install(UNHASHED, *PLAN["pip"])


def is_installed(name: str) -> bool:
    return any(next(folder.glob(f"{name}-*.dist-info"), None) for folder in (HASHED, UNHASHED))


def record_version() -> None:
    """The project runs from its own files, and may still ask `importlib.metadata` for its version."""
    name, version = re.sub(r"\W+", "_", PLAN.get("name", "")).lower(), PLAN.get("version")
    if name and version and not is_installed(name):
        folder = UNHASHED / f"{name}-0.dist-info"
        folder.mkdir(parents=True)
        (folder / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {PLAN['name']}\nVersion: {version}\n", "utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        install_project(Path(temporary))
    record_version()
    if missing := [pin for name in PLAN["servers"] if not is_installed(name) for pin in SERVER_PACKAGES[name]]:
        pip_install(SERVERS, "--no-deps", *missing)
    # Unzipping changes every file's time, so each pod would find ordinary bytecode stale, and compile it all again.
    compileall.compile_dir(ROOT, quiet=2, workers=2, invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
    # The image's `build` comes next, and has nothing left to install.
    (ROOT / "requirements.txt").unlink(missing_ok=True)
