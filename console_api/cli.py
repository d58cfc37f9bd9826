"""The `fission-console` command. Each subcommand imports what it needs, so that only `serve` loads the server."""

import gc
from typing import Any

import click

from console_api.audit.command import verify_audit
from console_api.doctor.command import doctor
from console_api.triggers.command import sqs_consumer


@click.group(invoke_without_command=True)
@click.version_option(package_name="pulumi-fission")
@click.pass_context
def main(context: click.Context) -> None:
    """The multi-tenant console for Fission. Without a command it serves; settings come from the environment."""
    if context.invoked_subcommand is None:
        context.invoke(serve)


@main.command()
def serve() -> None:
    """Serve the API, the gateways and the web UI."""
    gc.disable()  # imports make no garbage; `run` turns it on again
    try:
        from console_api.server import run
    except ModuleNotFoundError as error:
        raise click.ClickException(f"{error}. Install the console: pip install 'pulumi-fission[console]'") from None
    run()


@main.command()
@click.option("--namespace", default="fission-console", show_default=True, help="Where the console runs.")
@click.option("--service-account", default="fission-console", show_default=True, help="What it runs as.")
@click.option("--system-namespace", default="fission", show_default=True, help="Where Fission is installed.")
@click.option("--tenancy", type=click.Choice(["static", "dynamic", "cluster"]), default="static", show_default=True)
@click.option("--admission-policy/--no-admission-policy", default=True, help="Needs Kubernetes 1.30 or later.")
@click.option("--internal-auth-secret", help="Fission's Helm value internalAuth.existingSecret, if it is set.")
@click.option("--router-auth-secret", help="Fission's Helm value authentication.existingSecret, if it is set.")
def rbac(**options: Any) -> None:
    """Print the console's ServiceAccount, roles and bindings, for `kubectl apply -f -`."""
    import yaml

    from console_api.rbac import manifests

    given = {name: value for name, value in options.items() if value not in (None, "")}
    click.echo(yaml.safe_dump_all(manifests(**given), sort_keys=False), nl=False)


main.add_command(doctor)
main.add_command(sqs_consumer)
main.add_command(verify_audit)
