"""Runs the Pulumi program in the current folder under Pulumi's mocks, and prints its resources as JSON."""

import json
import runpy

import pulumi
from pulumi.runtime import rpc

resources = []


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

    def new_resource(self, args):
        secrets = []
        manifest = reveal_secrets(args.inputs, secrets)
        manifest["metadata"].setdefault("name", f"{args.name}-0a1b2c3d")  # as the provider names it
        resources.append({"urn": f"{args.typ}::{args.name}", "manifest": manifest, "secrets": secrets})
        return args.name, manifest

    def call(self, args):
        raise AssertionError(f"unexpected call of {args.token}")


if __name__ == "__main__":
    pulumi.runtime.set_mocks(Kubernetes(), project="fission-console", stack="production", preview=False)
    pulumi.runtime.test(lambda: runpy.run_path("__main__.py") and None)()
    print(json.dumps(resources))
