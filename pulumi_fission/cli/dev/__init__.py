"""`pulumi-fission dev`: deploy a stack, then redeploy each App as its files are saved."""

import click


@click.command()
@click.option("-s", "--stack", metavar="NAME", help="The stack.  [default: the selected one, or a new one named dev]")
@click.option("-y", "--yes", is_flag=True, help="Do not ask before changing a cluster that is not on loopback.")
def dev(stack: str | None, yes: bool) -> None:
    """Deploy the stack, then redeploy each App as you save.

    Run it in a Pulumi project. It shows each App's URL and log. Code that fails to load gets no traffic. A change to
    the program runs `pulumi up`, and Ctrl-C records what was deployed in Pulumi's state.

    \b
    Examples:
      pulumi-fission dev
      pulumi-fission dev --stack staging --yes
    """
    from pulumi_fission.cli.dev.start import run

    run(stack, asks=not yes)
