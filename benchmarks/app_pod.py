"""Compare an App's pod with uvicorn, and with plain node, on the same application, in alternating rounds.

    .venv/bin/python benchmarks/app_pod.py

The applications are the FastAPI and Express examples. Each is built once, and both sides run those same files on the
same interpreter, with no access log. Calls go straight to the process, with the headers that the router adds.
"""

import asyncio
import json
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import click
import httpx
from calls import load
from console_support import spread

from fission_local.runtimes import RUNTIMES
from pulumi_fission.core.packaging import Stamp, language, read_project
from tests.packaging.test_handlers import unzipped
from tests.runtimes.pods import accepts, build, running

EXAMPLES = Path(__file__).parents[1] / "examples"
WARM_UP_SECONDS, TURN_SECONDS = 3.0, 0.5


@dataclass(frozen=True)
class Application:
    """An example to measure, the server to compare its pod with, and a path with its expected body."""

    language: str
    folder: str
    peer: str
    path: str
    body: bytes

    @property
    def router_headers(self) -> str:
        added = {"X-Fission-Full-Url": f"/app{self.path}", "X-Forwarded-Host": "example.com"}
        added |= {"Forwarded": "host=example.com;", "X-Forwarded-For": "127.0.0.1"}
        added |= {f"X-Fission-Function-{name}": "app" for name in ("Uid", "Name", "Namespace", "ResourceVersion")}
        return "".join(f"{name}: {value}\r\n" for name, value in added.items())


APPLICATIONS = (
    Application("python", "fastapi-monorepo/services/shop", "uvicorn", "/prices/tea", b'{"cents":300}'),
    Application("nodejs", "typescript-express/service", "node", "/healthz", b"ok"),
)


@click.command(help=__doc__)
@click.option("--connections", default=32, show_default=True)
@click.option("--rounds", default=9, show_default=True, help="Each starts both servers anew.")
@click.option("--turns", default=10, show_default=True, help="Of load for each server in a round, half a second each.")
def main(connections: int, rounds: int, turns: int) -> None:
    for application in APPLICATIONS:
        starts: list[list[float]] = []
        rates: list[list[float]] = []
        with tempfile.TemporaryDirectory(prefix="pod-benchmark-") as scratch:
            code = build_application(application, Path(scratch))
            for _ in range(rounds):
                with start_pod(application, *code) as ours, start_peer(application, code[0]) as theirs:
                    starts.append([seconds * 1000 for _, seconds in (ours, theirs)])
                    rates.append(requests_per_second(application, [ours[0], theirs[0]], connections, turns))
        for what, pairs in (("requests/s", rates), ("ms to start", starts)):
            pod_figures, peer_figures = zip(*pairs, strict=True)
            ratios = [one / other for one, other in pairs]
            peer = f"{application.peer} {spread(peer_figures)}"
            click.echo(f"{what}: pod {spread(pod_figures)}, {peer}, ratio {spread(ratios, 2)}")


def requests_per_second(application: Application, urls: list[str], connections: int, turns: int) -> list[float]:
    """In short turns, so that a machine whose speed drifts treats both alike."""

    def answered(url: str, seconds: float) -> int:
        return asyncio.run(load(url, application.body, connections, seconds, application.router_headers))

    for url in urls:
        answered(url, WARM_UP_SECONDS)
    counts = [[answered(url, TURN_SECONDS) for url in urls] for _ in range(turns)]
    return [sum(each) / (turns * TURN_SECONDS) for each in zip(*counts, strict=True)]


def build_application(application: Application, root: Path) -> tuple[Path, str]:
    chosen = language(application.language)
    tree = read_project(EXAMPLES / application.folder, {}, chosen, has_builder=True)
    bundle = chosen.bundle(tree, stamp=Stamp(1, "key", "token", timeout=60))  # As deployed: with a time limit.
    done, deployment = build(application.language, root, unzipped(bundle.archive()), bundle.build_command)
    if done.returncode:
        raise click.ClickException(done.stdout)
    return deployment, bundle.entrypoint


@contextmanager
def start_pod(application: Application, deployment: Path, entrypoint: str) -> Iterator[tuple[str, float]]:
    """Its URL, and the seconds from the specialize call to the first answer, as for a pod of Fission's pool."""
    with running(application.language, Path(tempfile.mkdtemp(dir=deployment.parent))) as server:
        began = time.perf_counter()
        server.specialize_from(deployment, entrypoint)
        server.get(application.path).raise_for_status()
        yield f"{server.base_url}{application.path}", time.perf_counter() - began


@contextmanager
def start_peer(application: Application, deployment: Path) -> Iterator[tuple[str, float]]:
    """Its URL, and the seconds from starting the process to the first answer."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = json.loads((deployment / "fission_adapter.json").read_bytes())
    folder = deployment / settings.get("folder", "")
    env = RUNTIMES[application.language].builder(deployment).env | {"PORT": str(port), "NODE_ENV": "production"}
    if application.language == "python":
        installed = (deployment / "_fission_adapter_python/installed").iterdir()
        env["PYTHONPATH"] = ":".join(map(str, [folder / "src", *installed]))
        python = env["FISSION_LOCAL_PYTHON"]
        command = [python, "-S", "-m", "uvicorn", "shop.main:app", "--port", str(port), "--no-access-log"]
    else:
        command = ["node", settings["file"]]
    url = f"http://127.0.0.1:{port}{application.path}"
    with httpx.Client(trust_env=False, timeout=60) as client:
        began = time.perf_counter()
        with subprocess.Popen(command, cwd=folder, env=env, stderr=subprocess.DEVNULL) as process:
            try:
                while not accepts(port) and process.poll() is None:
                    time.sleep(0.002)
                client.get(url).raise_for_status()
                yield url, time.perf_counter() - began
            finally:
                process.kill()


if __name__ == "__main__":
    main()
