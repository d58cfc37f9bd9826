"""Runs the Pulumi program in the current folder under Pulumi's mocks, once for each configuration on standard input.

It prints each run's resources as JSON.
"""

import json
import runpy
import sys

import pulumi
from pulumi.runtime import rpc


def reveal_secrets(value, secrets, path=()):
    if isinstance(value, dict) and rpc.is_rpc_secret(value):
        secrets.append(".".join(path))
        return reveal_secrets(value["value"], secrets, path)
    if isinstance(value, dict):
        return {key: reveal_secrets(item, secrets, (*path, key)) for key, item in value.items()}
    if isinstance(value, list):
        return [reveal_secrets(item, secrets, path) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


class Kubernetes(pulumi.runtime.Mocks):
    """Pulumi mocks that record each declared resource."""

    def __init__(self):
        self.resources = []

    def new_resource(self, args):
        secrets = []
        manifest = reveal_secrets(args.inputs, secrets)
        manifest["metadata"].setdefault("name", f"{args.name}-0a1b2c3d")  # as the provider names it
        self.resources.append({"urn": f"{args.typ}::{args.name}", "manifest": manifest, "secrets": secrets})
        return args.name, manifest

    def call(self, args):
        raise AssertionError(f"unexpected call of {args.token}")


def run(config):
    mocks, retained = Kubernetes(), []
    pulumi.runtime.set_mocks(mocks, project="fission-console", stack="production", preview=False)
    texts = {key: value if isinstance(value, str) else json.dumps(value) for key, value in config.items()}
    pulumi.runtime.set_all_config({f"fission-console:{key}": text for key, text in texts.items()})

    def note_options(args):
        if args.opts.retain_on_delete:
            retained.append(f"{args.type_}::{args.name}")

    def program():
        pulumi.runtime.register_stack_transformation(note_options)
        runpy.run_path("__main__.py")

    pulumi.runtime.test(program)()
    return [each | {"retained": each["urn"] in retained} for each in mocks.resources]


if __name__ == "__main__":
    print(json.dumps([run(config) for config in json.load(sys.stdin)]))
