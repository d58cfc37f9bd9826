"""The five plain resources as dynamic providers, which run in Pulumi's own Python process and need no plugin."""

import pulumi

from pulumi_fission import dynamic as fission

environment = fission.Environment("dynamic-python", image="ghcr.io/fission/python-env:1.35.0", poolsize=1)
package = fission.Package("dynamic-pkg", environment=environment.name, source_dir="function")
function = fission.Function("dynamic", environment=environment.name, package=package.name, entrypoint="main.main")
route = fission.HTTPTrigger("dynamic-route", function=function.name, path="/dynamic")
fission.TimeTrigger("dynamic-hourly", function=function.name, cron="@hourly")

pulumi.export("url", route.url)
