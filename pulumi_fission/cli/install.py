"""`pulumi-fission install`."""

import click

from pulumi_fission._sdk import launcher


@click.command()
def install() -> None:
    """Register the plugin with Pulumi, so that it is found without an activated virtualenv or a download."""
    try:
        path = launcher.install()
    except OSError as error:
        raise click.ClickException(
            f"Could not write to {launcher.plugins_dir()}: {error.strerror}. "
            "Make that folder writable, or set PULUMI_HOME to another."
        ) from None
    click.echo(f"Installed the Fission plugin {launcher.version()} at {path}")
