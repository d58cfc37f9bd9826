"""Compare an App's pod with uvicorn, and with plain node, on the same application, in alternating rounds.

    .venv/bin/python benchmarks/app_pod.py

The applications are the FastAPI and Express examples. Each is built once, and both sides run those same files on the
same interpreter, with no access log. Calls go straight to the process, with the headers that the router adds.
"""

import asyncio
import json
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

import click
import httpx
from calls import load
from console_support import spread

from fission_local.runtimes import RUNTIMES
from pulumi_fission.core.packaging import language, read_project
from tests.packaging.test_handlers import unzipped
from tests.runtimes.pods import accepts, build, running

EXAMPLES = Path(__file__).parents[1] / "examples"
# The URL, and the seconds from the request to start until the first answer.
Server = AbstractContextManager[tuple[str, float]]


@dataclass(frozen=True)
class Application:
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
@click.option("--seconds", default=3.0, show_default=True, help="Of each round.")
@click.option("--rounds", default=9, show_default=True)
def main(connections: int, seconds: float, rounds: int) -> None:
    for application in APPLICATIONS:
        with tempfile.TemporaryDirectory(prefix="pod-benchmark-") as scratch:
            deployment, entrypoint = built(application, Path(scratch))
            sides: dict[str, Callable[[Application, Path, str], Server]] = {"pod": pod, application.peer: own_server}
            starts, rates = ({side: list[float]() for side in sides} for _ in range(2))
            for _ in range(rounds):
                for side, start in sides.items():
                    with start(application, deployment, entrypoint) as (url, started):
                        starts[side].append(started * 1000)
                        for length in (2, seconds):  # The first warms it up.
                            calls = load(url, application.body, connections, length, application.router_headers)
                            answered = asyncio.run(calls)
                        rates[side].append(answered / seconds)
        for what, figures in (("requests/s", rates), ("ms to start", starts)):
            ours, theirs = figures.values()
            ratio = statistics.median(one / other for one, other in zip(ours, theirs, strict=True))
            click.echo(f"{what}: pod {spread(ours)}, {application.peer} {spread(theirs)}, ratio {ratio:.2f}")


def built(application: Application, root: Path) -> tuple[Path, str]:
    chosen = language(application.language)
    bundle = chosen.bundle(read_project(EXAMPLES / application.folder, {}, chosen, has_builder=True))
    done, deployment = build(application.language, root, unzipped(bundle.archive()), bundle.build_command)
    if done.returncode:
        raise click.ClickException(done.stdout)
    return deployment, bundle.entrypoint


@contextmanager
def pod(application: Application, deployment: Path, entrypoint: str) -> Iterator[tuple[str, float]]:
    """From the specialize call, as for a pod that waits in Fission's pool."""
    with running(application.language, Path(tempfile.mkdtemp(dir=deployment.parent))) as server:
        began = time.perf_counter()
        server.specialize_from(deployment, entrypoint)
        server.get(application.path).raise_for_status()
        yield f"{server.base_url}{application.path}", time.perf_counter() - began


@contextmanager
def own_server(application: Application, deployment: Path, entrypoint: str) -> Iterator[tuple[str, float]]:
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
