"""Runs `fission-console` as `python -m console_api`."""

from console_api.cli import main

main(prog_name="fission-console")
