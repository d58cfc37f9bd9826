"""Fission's builder installs function/requirements.txt beside the code. `pulumi up` waits for the build."""

import pulumi

import pulumi_fission as fission

environment = fission.Environment(
    "python-builds",
    image="ghcr.io/fission/python-env:1.35.0",
    builder_image="ghcr.io/fission/python-builder:1.35.0",
    poolsize=1,
)
package = fission.Package("humanize-pkg", environment=environment.name, source_dir="function", build_command="build")
function = fission.Function("humanize", environment=environment.name, package=package.name, entrypoint="main.main")
route = fission.HTTPTrigger("humanize-route", function=function.name, path="/humanize")

pulumi.export("url", route.url)
