"""Canary releases. `stable` and `candidate` each name a folder in ./releases; README.md has the steps."""

import pulumi

import pulumi_fission as fission

config = pulumi.Config()
stable, candidate = config.get("stable") or "v1", config.get("candidate")

environment = fission.Environment("python", image="ghcr.io/fission/python-env", poolsize=2)


def release(version: str) -> fission.Function:
    name = f"greeter-{version}"
    package = fission.Package(name, environment=environment.name, source_dir=f"./releases/{version}")
    return fission.Function(name, environment=environment.name, package=package.name, entrypoint="main.main")


old = release(stable)
new = release(candidate) if candidate else None

# Where a rollout starts. Pulumi writes the weights only when they change here, so the canary's moves last. Do not put
# them in ignore_changes: the route would go on naming the Functions of the first release.
if new:
    weights = pulumi.Output.all(old.name, new.name).apply(lambda names: {names[0]: 100, names[1]: 0})
else:
    weights = old.name.apply(lambda name: {name: 100})
route = fission.HTTPTrigger("greeter", function_weights=weights, path=config.get("path") or "/greeter")

if new:
    fission.CanaryConfig(
        "greeter",
        trigger=route.name,
        old_function=old.name,
        new_function=new.name,
        weight_increment=25,
        interval="1m",
        failure_threshold=10,
    )

pulumi.export("url", route.url)
