"""The plugin's entry point. Pulumi starts it twice for each `up`, so it imports as little as it can."""

import gc
import logging
import os
import sys

from pulumi_fission.provider import DEBUG_VARIABLE


def main() -> None:
    prepare_process()

    from pulumi_fission.provider.server import serve
    from pulumi_fission.provider.servicer import Provider

    serve(Provider(engine_address(sys.argv[1:])))


def prepare_process() -> None:
    """Pulumi shows the user whatever a plugin prints, so libraries are kept quiet unless debugging is on."""
    gc.disable()  # imports make no garbage; `serve` turns it on again
    os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")  # credential plugins exec at once
    if os.environ.get(DEBUG_VARIABLE):
        logging.basicConfig(level=logging.INFO)
    else:
        os.environ.setdefault("GRPC_VERBOSITY", "NONE")
        logging.captureWarnings(True)
        logging.getLogger().addHandler(logging.NullHandler())


def engine_address(arguments: list[str]) -> str | None:
    """The last argument, after the engine's logging flags. Without one, the plugin waits to be attached to."""
    return arguments[-1] if arguments and not arguments[-1].startswith("-") else None
