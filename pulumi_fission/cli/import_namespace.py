"""`pulumi-fission import`: writes a Pulumi project that adopts the Fission objects of a namespace."""

import asyncio
import shlex
from collections import Counter
from pathlib import Path

import click

from pulumi_fission.cli import new, terminal
from pulumi_fission.core.errors import InvalidInput, NotFound
from pulumi_fission.core.export import Project, export_project
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.settings import Settings


def write_project(settings: Settings, namespace: str, out: Path, take_over: bool) -> None:
    try:
        if out.exists() and not (out.is_dir() and all(entry.name == ".git" for entry in out.iterdir())):
            raise InvalidInput(
                f"{out} exists and is not an empty folder. Choose another --out; nothing is overwritten."
            )
        project = asyncio.run(_export(settings, namespace, take_over))
        for line in project.left_out:
            terminal.note(f"Left out: {line}")
        for line in project.warnings:
            terminal.warn(line)
        if not project.adopted:
            raise NotFound(f"Namespace {namespace} has no Fission object to adopt. Check its name, and the context.")
        new.write_files(project.files, out)
    except OSError as error:
        raise InvalidInput(f"Cannot write {out}: {error.strerror}. Choose another --out.") from None
    counts = Counter(kind for kind, _ in project.adopted)
    listed = ", ".join(terminal.quantity(count, kind) for kind, count in counts.items())
    click.echo(f"Wrote {out}, which adopts {listed}. Next:\n")
    click.echo(f"  cd {shlex.quote(str(out))}\n  pulumi stack init dev\n  pulumi up")


async def _export(settings: Settings, namespace: str, take_over: bool) -> Project:
    async with Fission(settings) as fission:
        # Point `pulumi up` at the same cluster. The kubeconfig's path is left out, as it only holds on this machine.
        config = {"context": settings.context, "routerUrl": settings.router_url, "storageUrl": settings.storage_url}
        if fission.settings.system_namespace != Settings().system_namespace:
            config["systemNamespace"] = fission.settings.system_namespace
        given = {key: value for key, value in config.items() if value}
        with terminal.progress(f"Listing the objects of namespace {namespace}", in_logs=False) as show_progress:
            return await export_project(fission, namespace, take_over=take_over, config=given, progress=show_progress)
