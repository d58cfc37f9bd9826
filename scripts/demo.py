"""`make demo`: start the local cluster, deploy examples/hello-python with Pulumi, and call the function."""

import os
import re
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx

from fission_local import cluster
from fission_local.config import ClusterFolder
from fission_local.errors import LocalError
from fission_local.tools import ToolError
from pulumi_fission._sdk import launcher

ROOT = Path(__file__).resolve().parents[1]
STACK = "demo"
COMMAND_SECONDS = 1800  # the UI's first build downloads its packages
ANSWER_SECONDS = 60


def main() -> None:
    given_folder = os.environ.get("FISSION_LOCAL_DIR")
    folder = ClusterFolder(Path(given_folder or ClusterFolder.default()).expanduser().resolve())

    with ThreadPoolExecutor() as pool:
        building = pool.submit(run, sys.executable, "-m", "hatch_build", "build")
        print("Starting the local cluster...", flush=True)
        cluster.up(folder, {}, with_console=False)
        os.environ.update(cluster.environment(folder))

        print("Deploying examples/hello-python, and starting the console...", flush=True)
        deploying = pool.submit(deploy)
        config = cluster.up(folder, {}, with_console=True)
        url, changes = deploying.result()
        building.result()
    answer = call(url).strip()

    option = f" --dir {shlex.quote(str(folder.root))}" if given_folder else ""
    print(
        f"""
  Resources  {changes}
  URL        {url}
  Answer     {answer}
  Console    {config.url("console")}/console/

Next, start a project of your own. `dev` deploys it each time you save, and `make down` stops the cluster.
  eval "$(.venv/bin/fission-local env{option})"
  pulumi-fission new ../shop --template fastapi && cd ../shop && pulumi-fission dev"""
    )


def deploy() -> tuple[str, str]:
    """The function's URL, and a count of what changed."""
    launcher.install()
    pulumi("stack", "select", STACK, "--create")
    summary = pulumi("up", "--yes", "--skip-preview").rpartition("Resources:")[2]
    changes = re.findall(r"\d+ (?:created|updated|replaced|deleted|unchanged)", summary)
    return pulumi("stack", "output", "url").strip(), ", ".join(changes)


def pulumi(*arguments: str) -> str:
    return run("pulumi", *arguments, "--non-interactive", "--color", "never")


def run(*command: str) -> str:
    """Returns the command's output, which is shown only if it fails."""
    display = shlex.join([Path(command[0]).name, *command[1:]])
    try:
        done = subprocess.run(
            command,
            cwd=ROOT,
            env=os.environ | {"PULUMI_IGNORE_AMBIENT_PLUGINS": "true"},  # or Pulumi warns of the plugin on PATH
            capture_output=True,
            text=True,
            timeout=COMMAND_SECONDS,
        )
    except subprocess.TimeoutExpired:
        sys.exit(f"`{display}` did not finish in {COMMAND_SECONDS // 60} minutes. Run `make down`, then try again.")
    if done.returncode:
        sys.exit(f"{done.stdout}{done.stderr}`{display}` failed. Fix what it names above, and run `make demo` again.")
    return done.stdout


def call(url: str) -> str:
    deadline = time.monotonic() + ANSWER_SECONDS
    while True:
        try:
            reply = httpx.get(url, timeout=ANSWER_SECONDS, trust_env=False)
            if reply.is_success:
                return reply.text
            problem = f"answered {reply.status_code}: {reply.text.strip()[:500]}"
        except httpx.TransportError as error:
            problem = f"gave no answer: {error}"
        if time.monotonic() > deadline:
            sys.exit(f"{url} {problem}\nCheck examples/hello-python/src/main.py, or run `pulumi-fission doctor`.")
        time.sleep(0.5)


if __name__ == "__main__":
    try:
        main()
    except (LocalError, ToolError) as failure:
        sys.exit(str(failure))
    except KeyboardInterrupt:
        sys.exit("\nInterrupted. `make demo` carries on from here, and `make down` stops the cluster.")
