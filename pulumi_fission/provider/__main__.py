"""Runs the plugin as `python -m pulumi_fission.provider`, which is how its launcher starts it."""

from pulumi_fission.provider.main import main

main()
