"""`pulumi-fission install`."""

import click


@click.command()
def install() -> None:
    """Register the plugin with Pulumi.

    It is then found without an activated virtualenv or a download.

    \b
    Examples:
      pulumi-fission install
      PULUMI_HOME=/opt/pulumi pulumi-fission install
    """
    from pulumi_fission._sdk import launcher

    try:
        path = launcher.install()
    except OSError as error:
        raise click.ClickException(
            f"Could not write to {launcher.plugins_dir()}: {error.strerror}. "
            "Make that folder writable, or set PULUMI_HOME to another."
        ) from None
    click.echo(f"Installed the Fission plugin {launcher.version()} at {path}")
