"""`make demo`: start the local cluster, deploy examples/hello-python with Pulumi, and call the function."""

import json
import os
import shlex
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import httpx

from pulumi_fission._sdk import launcher

ROOT = Path(__file__).resolve().parents[1]
FISSION_LOCAL = Path(sysconfig.get_path("scripts"), "fission-local")
STACK = "demo"
COMMAND_SECONDS = 1800  # the first start downloads the cluster's programs
ANSWER_SECONDS = 60


def main() -> None:
    heading("Starting the local cluster")
    run(FISSION_LOCAL, "up", "--console")
    os.environ.update(json.loads(run(FISSION_LOCAL, "env", "--json", capture=True)))

    heading("Deploying examples/hello-python")
    launcher.install()
    os.environ["PULUMI_IGNORE_AMBIENT_PLUGINS"] = "true"  # or Pulumi warns that it found the plugin on PATH
    run("pulumi", "stack", "select", STACK, "--create", "--non-interactive")
    run("pulumi", "up", "--yes")
    url = run("pulumi", "stack", "output", "url", capture=True).strip()

    heading(f"Calling {url}")
    print(call(url).strip())

    heading("What to try next")
    folder = f" --dir {shlex.quote(chosen)}" if (chosen := os.environ.get("FISSION_LOCAL_DIR")) else ""
    print(
        f"""Point your shell at the cluster:
    eval "$(.venv/bin/fission-local env{folder})"
Edit examples/hello-python/src/main.py, then:
    pulumi up
    curl {url}
Open the console:
    {os.environ["FISSION_CONSOLE_URL"]}/console/
Remove the function with `pulumi destroy`, and stop the cluster with `make down`."""
    )


def heading(text: str) -> None:
    print(f"\n==> {text}", flush=True)


def run(*command: str | Path, capture: bool = False) -> str:
    shown = shlex.join([Path(command[0]).name, *map(str, command[1:])])
    try:
        done = subprocess.run(
            command, cwd=ROOT, stdout=subprocess.PIPE if capture else None, text=True, timeout=COMMAND_SECONDS
        )
    except subprocess.TimeoutExpired:
        sys.exit(f"`{shown}` did not finish in {COMMAND_SECONDS // 60} minutes. Run `make down`, then try again.")
    if done.returncode:
        sys.exit(f"`{shown}` failed; its message is above. Fix that and run `make demo` again.")
    return done.stdout or ""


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
    except KeyboardInterrupt:
        sys.exit("\nInterrupted. `make demo` carries on from here, and `make down` stops the cluster.")
