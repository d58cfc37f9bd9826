"""The error that `fission-local` reports without a traceback."""


class LocalError(Exception):
    """The local cluster could not do what was asked. The message is meant for the user."""
