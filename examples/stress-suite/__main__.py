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
        # Fission starts a pod for every request that finds the others full, up to `concurrency`, and then answers 429.
        # With the defaults, a load test would mostly measure cold starts. The number is far above the calls in flight,
        # because Fission 1.27 may go on counting calls that have ended: see docs/compatibility.md.
        requests_per_pod=1_000_000,
        concurrency=3,
    )
    route = fission.HTTPTrigger(
        f"{name}-route", function=function.name, path=f"/stress/{kind}", methods=["GET", "POST"]
    )
    pulumi.export(kind, route.url)
