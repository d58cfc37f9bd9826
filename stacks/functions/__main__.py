"""The same function in each stack. What differs between them is in Pulumi.<stack>.yaml."""

import pulumi

import pulumi_fission as fission

config = pulumi.Config()

app = fission.App(
    "greet",
    language="python",
    source_dir="./src",
    # Fission has one route table for the whole cluster, so each stack needs a route of its own.
    route=config.require("route"),
    env_vars={"GREETING": config.require("greeting")},
    opts=pulumi.ResourceOptions(protect=config.get_bool("protect")),
)

if cron := config.get("cron"):
    fission.TimeTrigger("greet-schedule", function=app.name, cron=cron)

pulumi.export("url", app.url)
