"""Runs the command as `python -m pulumi_fission.cli`."""

from pulumi_fission.cli import main

main(prog_name="pulumi-fission")
