"""A function from Fission's own building blocks. `fission.App` does the same in one resource."""

import pulumi

import pulumi_fission as fission

config = pulumi.Config()

environment = fission.Environment("python", image="ghcr.io/fission/python-env", poolsize=1)
package = fission.Package("hello-pkg", environment=environment.name, source_dir="./src")
function = fission.Function("hello", environment=environment.name, package=package.name, entrypoint="main.main")

route = fission.HTTPTrigger("hello-route", function=function.name, path=config.get("path") or "/hello", methods=["GET"])
fission.TimeTrigger("tick", function=function.name, cron=config.get("cron") or "@every 1m")

pulumi.export("url", route.url)
