"""Three functions to load-test with scripts/load_test.sh: one that does nothing, one that computes, one with JSON."""

import pulumi

import pulumi_fission as fission

environment = fission.Environment("stress-python", image="ghcr.io/fission/python-env:1.35.0", poolsize=3)

for kind in ("fast", "cpu", "json"):
    name = f"stress-{kind}"
    package = fission.Package(f"{name}-pkg", environment=environment.name, source_dir=f"functions/{kind}")
    function = fission.Function(
        name,
        environment=environment.name,
        package=package.name,
        entrypoint="main.main",
        # With the default of one request a pod, 90 callers would start 90 pods.
        requests_per_pod=30,
    )
    route = fission.HTTPTrigger(
        f"{name}-route", function=function.name, path=f"/stress/{kind}", methods=["GET", "POST"]
    )
    pulumi.export(kind, route.url)
