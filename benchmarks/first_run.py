"""Compare how long `make demo` takes on a fresh clone, at HEAD and at an earlier commit.

    .venv/bin/python benchmarks/first_run.py --against 4524d62

Each run has a new clone and an empty home folder, so every cache is cold and everything is downloaded again. It keeps
the settings that lead to package indexes. The two commits take turns. What is not committed is not measured.
"""

import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import httpx

ROOT = Path(__file__).resolve().parents[1]
DEMO_SECONDS = 1800
_INDEX_SETTINGS = (".npmrc", ".pip/pip.conf", ".config/pip/pip.conf", ".config/uv/uv.toml", ".condarc", ".netrc")
_CACHE_VARIABLES = re.compile(r"XDG_.*|FISSION_.*|PULUMI_.*|.*CACHE.*|VIRTUAL_ENV|KUBECONFIG|PYTHONPATH", re.IGNORECASE)


def cold_environment(home: Path) -> dict[str, str]:
    home.mkdir()
    for name in _INDEX_SETTINGS:
        if (Path.home() / name).is_file():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).symlink_to(Path.home() / name)
    kept = {name: value for name, value in os.environ.items() if not _CACHE_VARIABLES.fullmatch(name)}
    # Without a virtualenv of this project, or the programs that `fission-local env` adds.
    path = [
        folder
        for folder in kept["PATH"].split(os.pathsep)
        if not Path(folder, "fission-local").is_file() and not Path(folder, "..", "pki", "ca.crt").exists()
    ]
    return kept | {"HOME": str(home), "PATH": os.pathsep.join(path)}


def first_run(commit: str) -> tuple[float, str]:
    """Its seconds and its output. Exits unless the function answered, and the console serves its UI."""
    folder = Path(tempfile.mkdtemp(prefix="first-run-"))
    clone, env = folder / "clone", cold_environment(folder / "home")
    try:
        subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, clone], check=True, timeout=120)
        subprocess.run(["git", "checkout", "--quiet", "--detach", commit], cwd=clone, check=True, timeout=120)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        started = time.monotonic()
        done = subprocess.run(["make", "demo"], cwd=clone, env=env, timeout=DEMO_SECONDS, **pipes)
        seconds = time.monotonic() - started
        console = re.search(r"http://\S+/console/", done.stdout)
        if done.returncode or not console or "Hello from Fission!" not in done.stdout:
            sys.exit(f"{done.stdout}\nmake demo failed at {commit}.")
        if "/console/assets/" not in httpx.get(console[0], timeout=60, trust_env=False).text:
            sys.exit(f"The console has no UI after make demo at {commit}.")
        return seconds, done.stdout
    finally:
        if clone.exists():
            subprocess.run(["make", "down"], cwd=clone, env=env, stdout=subprocess.DEVNULL, timeout=120)
        shutil.rmtree(folder)


def resolve_commit(revision: str) -> str:
    command = ["git", "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}"]
    found = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=60).stdout.strip()
    return found or sys.exit(f"This repository has no commit {revision!r}.")


@click.command(help=__doc__)
@click.option("--against", required=True, metavar="COMMIT", help="The commit to compare HEAD with.")
@click.option("--rounds", default=3, show_default=True, type=click.IntRange(1))
def main(against: str, rounds: int) -> None:
    commits = [(against, resolve_commit(against), []), ("HEAD", resolve_commit("HEAD"), [])]
    for number in range(rounds):
        for name, commit, times in commits[:: -1 if number % 2 else 1]:
            seconds, output = first_run(commit)
            times.append(seconds)
            click.echo(f"{name:>10}  {seconds:6.1f} s  {len(output.splitlines()):3} lines of output")
    before, now = (statistics.median(times) for _, _, times in commits)
    click.echo(f"Medians: {now:.1f} s at HEAD, {before:.1f} s at {against}. Ratio: {now / before:.2f}")


if __name__ == "__main__":
    main()
