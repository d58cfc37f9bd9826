"""Runs on Fission's builder: installs the project's packages, and the servers that an application needs.

Each lock file is read by its own tool. pip does the installing, since the builder's mirror and credentials are pip's.
With an argument, it makes one of the things that reuse.sh keeps for later builds.
"""

from __future__ import annotations

import compileall
import hashlib
import os
import py_compile
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from . import project
from .project import ADAPTER, HERE, PROJECT, ROOT, SETTINGS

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
INSTALLED = Path(os.environ["DEPLOY_PKG"] + ".installed")
HASHED, UNHASHED, SERVERS = (INSTALLED / each.name for each in (project.HASHED, project.UNHASHED, project.SERVERS))
EXPORTED = INSTALLED / "exported.txt"
FROM_AN_INDEX = re.compile(r"[\w.\[\],-]+==|(-i|--(extra-)?index-url) https?:")
ROOT_URI, ROOT_PATH = "<source address>", "<source folder>"


def run(command: list[str], folder: Path = FOLDER, /, *, capture: bool = False, **variables: str) -> str:
    output = subprocess.PIPE if capture else None
    done = subprocess.run(command, cwd=folder, env=os.environ | variables, stdout=output, timeout=STEP_SECONDS)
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


def export_lock() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        if PLAN.get("lock"):
            print(run_tool(Path(scratch), *PLAN["lock"]))
        requirements = run_tool(Path(scratch), *PLAN["export"])
    # The next build has its source in another folder.
    requirements = requirements.replace(ROOT.as_uri(), ROOT_URI).replace(str(ROOT), ROOT_PATH)
    EXPORTED.write_text(requirements, encoding="utf-8")


def exported_for(target: Path) -> list[str]:
    """The lines of the exported lock that go into this folder, after its options. Empty if none do."""
    lines = [line.strip() for line in EXPORTED.read_text("utf-8").replace("\\\n", " ").splitlines()]
    # An editable install would point at the builder's disk.
    lines = [re.sub(r"^-e\s+", "", line) for line in lines if line and not line.startswith("#")]
    options = [line for line in lines if line.startswith("-")]
    packages = [line for line in lines if line not in options]
    # A lock with no hashes at all has its pinned packages in that folder instead.
    locked = [line for line in packages if "--hash=" in line] or list(filter(FROM_AN_INDEX.match, packages))
    wanted = locked if target == HASHED else [line for line in packages if line not in locked]
    return options + wanted if wanted else []


def install_exported(target: Path) -> None:
    requirements = "\n".join(exported_for(target)).replace(ROOT_URI, ROOT.as_uri()).replace(ROOT_PATH, str(ROOT))
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".txt") as listing:
        print(requirements, file=listing, flush=True)
        pip_install(target, "--no-deps", "--requirement", listing.name)


def install(target: Path) -> None:
    if target == SERVERS:
        pip_install(SERVERS, "--no-deps", *missing_servers())
    elif PLAN.get("export"):
        install_exported(target)
    elif PLAN.get("pylock"):  # It names each file's address, so no mirror comes into it.
        with tempfile.TemporaryDirectory() as scratch:
            run_tool(
                Path(scratch), "uv", "pip", "install", "--target", str(target), "--no-editable", "-r", PLAN["pylock"]
            )
    else:
        pip_install(target, *PLAN["pip"])
    write_bytecode(target, workers=2)


def write_bytecode(folder: Path, workers: int) -> None:
    """Unzipping changes every file's time, so each pod would find ordinary bytecode stale, and compile it all again."""
    mode = py_compile.PycInvalidationMode.UNCHECKED_HASH
    compileall.compile_dir(folder, quiet=2, workers=workers, invalidation_mode=mode)


def reuse(what: str, key: str, target: Path) -> None:
    """Get `target` from an earlier build, or else have this program make it."""
    command = f"python3 -m {HERE.name}.build {target.name}"
    run(["sh", f"{ADAPTER}.reuse.sh", what, key, str(INSTALLED), command, target.name], ROOT)


def digest(lines: list[str]) -> str:
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()[:32]


def get_exported() -> None:
    """The packages of an index are kept apart from path dependencies, so that an edit of one installs only those."""
    reuse("the list of dependencies", PLAN["keys"]["lock"], EXPORTED)
    for target, what in ((HASHED, "the locked dependencies"), (UNHASHED, "the other dependencies")):
        if lines := exported_for(target):
            files = "none" if all(map(FROM_AN_INDEX.match, lines)) else PLAN["keys"]["all"]
            reuse(what, files and digest([files, *lines]), target)
    # Poetry marks every package with the project's range of Pythons, and pip passes over those outside it.
    if PLAN["export"][0] == "poetry" and "python_" in EXPORTED.read_text("utf-8") and not is_installed("*"):
        version = sys.version.split()[0]
        sys.exit(f"None of the dependencies is for Python {version}, the image's. Allow it in pyproject.toml.")
    EXPORTED.unlink()


def is_installed(name: str) -> bool:
    return any(next(folder.glob(f"{name}-*.dist-info"), None) for folder in (HASHED, UNHASHED))


def record_version() -> None:
    """The project runs from its own files, and may still ask `importlib.metadata` for its version."""
    name, version = re.sub(r"\W+", "_", PLAN.get("name", "")).lower(), PLAN.get("version")
    if name and version and not is_installed(name):
        folder = UNHASHED / f"{name}-0.dist-info"
        folder.mkdir(parents=True)
        (folder / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {PLAN['name']}\nVersion: {version}\n", "utf-8")


def missing_servers() -> list[str]:
    return [pin for name in PLAN["servers"] if not is_installed(name) for pin in SERVER_PACKAGES[name]]


def build() -> None:
    INSTALLED.mkdir()
    if PLAN.get("export"):
        get_exported()
    elif PLAN.get("pylock") or PLAN.get("pip"):
        reuse("the dependencies", PLAN["keys"]["all"], HASHED if PLAN.get("pylock") else UNHASHED)
    record_version()
    if missing := missing_servers():
        reuse("the web server", digest(missing), SERVERS)
    write_bytecode(ROOT, workers=1)
    # The image's `build` comes next, and has nothing left to install.
    (ROOT / "requirements.txt").unlink(missing_ok=True)


if __name__ == "__main__":
    if not sys.argv[1:]:
        build()
    elif sys.argv[1] == EXPORTED.name:
        export_lock()
    else:
        install(INSTALLED / sys.argv[1])
