"""Objects that were made with kubectl are imported, and read without being managed."""

import json

from tests.provider.helpers import BUILDER, IMAGE, OWNER, environment, everything_in, literal, manifest
from tests.support import eventually

CODE = 'def main():\n\treturn "${not} a %{template}: é"\r\n'
# Pulumi's code generator would drop the backslash.
MISPRINTED_CODE = 'def main():\n    return "a line\\n"\n'


def made_by_hand(namespace):
    def reference(name):
        return {"name": name, "namespace": namespace}

    def function(name, strategy, **more):
        spec = {
            "environment": reference("python"),
            "package": {"packageref": reference("code")},
            "InvokeStrategy": {"StrategyType": "execution", "ExecutionStrategy": strategy},
        }
        return manifest("Function", namespace, name, spec | more)

    def package(name, code):
        spec = {"environment": reference("python"), "deployment": literal(code.encode())}
        return manifest("Package", namespace, name, spec)

    target = {"functionref": {"type": "name", "name": "hello"}}
    weights = {"type": "function-weights", "name": "", "functionweights": {"hello": 100, "scaled": 0}}
    pod_spec = {"containers": [{"name": "python"}], "nodeSelector": {"example.test/pool": "fn"}}
    runtime = {"version": 2, "runtime": {"image": IMAGE, "podspec": pod_spec}, "builder": {"image": BUILDER}}
    scaled = {"ExecutorType": "newdeploy", "MinScale": 0, "MaxScale": 4}
    gateway = {"provider": "gateway", "gateway": {"parentRefs": [{"name": "edge", "sectionName": "https"}]}}
    route = {"relativeurl": f"/{namespace}/hello", "methods": ["GET", "POST"], "routeConfig": gateway}
    canary = {"trigger": "split", "oldfunction": "hello", "newfunction": "scaled", "duration": "1m"}
    objects = [
        manifest("Environment", namespace, "python", runtime),
        package("code", CODE),
        function("hello", {"ExecutorType": "poolmgr"}, secrets=[reference("keys")]),
        function("scaled", scaled, resources={"limits": {"cpu": "500m"}}),
        function("as-app", {"ExecutorType": "poolmgr"}),
        package("escaped", MISPRINTED_CODE),
        manifest("HTTPTrigger", namespace, "route", target | route),
        manifest(
            "HTTPTrigger",
            namespace,
            "split",
            {"functionref": weights, "relativeurl": "", "prefix": f"/{namespace}/split", "method": "GET"},
        ),
        manifest("TimeTrigger", namespace, "tick", target | {"cron": "0 3 * * *"}),
        # Neither the name nor the schedule would pass for a new resource.
        manifest("TimeTrigger", namespace, "tick.v2", target | {"cron": "never"}),
        manifest(
            "MessageQueueTrigger",
            namespace,
            "queue",
            target | {"topic": "in", "messageQueueType": "redis", "mqtkind": "keda"},
        ),
        manifest("KubernetesWatchTrigger", namespace, "watch", target | {"namespace": namespace, "type": "JOB"}),
        manifest("CanaryConfig", namespace, "canary", canary),
    ]
    objects[0]["metadata"] |= {"labels": {"app.kubernetes.io/name": "python"}, "annotations": {"note": "by hand"}}
    return objects


def test_the_code_that_pulumi_import_prints_runs_and_changes_nothing(stack, cluster, namespace):
    objects = made_by_hand(namespace)
    cluster.kubectl("apply", "-f", "-", input=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
    eventually(lambda: all(each.get("status", {}).get("buildstatus") for each in cluster.list("Package", namespace)))
    eventually(lambda: all(each["metadata"].get("finalizers") for each in cluster.list("Function", namespace)))
    before = everything_in(cluster, namespace)
    kinds = {each["metadata"]["name"]: each["kind"] for each in objects} | {"as-app": "App"}
    wanted = [
        {"type": f"fission:index:{kind}", "name": name, "id": f"{namespace}/{name}"} for name, kind in kinds.items()
    ]
    stack.write(files={"import.json": json.dumps({"resources": wanted})})

    def marked():
        found = everything_in(cluster, namespace)
        return {key for key, each in found.items() if OWNER in each["metadata"].get("annotations", {})}

    stack.pulumi("import", "--file", "import.json", "--preview-only")
    assert marked() == set()

    imported = stack.pulumi("import", "--file", "import.json", "--yes", "--out", "__main__.py")
    assert "failed to validate" not in imported.text
    assert f"Package {namespace}/escaped: its code stays in the cluster" in imported.text
    assert (stack.dir / "__main__.py").read_text().count("def main():") == 2
    assert marked() >= before.keys()
    after = everything_in(cluster, namespace)
    assert {key: each["spec"] for key, each in after.items()} == {key: each["spec"] for key, each in before.items()}

    previewed = stack.preview("--refresh", "--expect-no-changes")
    assert len([step for step in previewed.steps if step["op"] == "same"]) >= len(wanted)


def test_an_imported_object_that_could_not_be_made_again_is_not_deleted(stack, cluster, namespace):
    calls = {"cron": "@daily", "functionref": {"type": "name", "name": "hello"}}
    cluster.apply(manifest("TimeTrigger", namespace, "tick.v2", calls))
    program = f"""
        python = fission.Environment("python", image="{IMAGE}", poolsize=0, version={{}})
        options = ResourceOptions(import_="{namespace}/tick.v2")
        fission.TimeTrigger("tick.v2", namespace=python.namespace, function="hello", cron="@daily", opts=options)
    """
    stack.write(program.format(3)).up()
    before = cluster.get("TimeTrigger", namespace, "tick.v2")["metadata"]["uid"]

    refused = stack.write(program.format(2)).up(check=False)
    assert refused.code != 0 and "could not be made again" in refused.text
    assert cluster.get("TimeTrigger", namespace, "tick.v2")["metadata"]["uid"] == before


def test_import_in_a_program_adopts_while_get_and_look_ups_only_read(stack, cluster, namespace):
    cluster.apply(environment(namespace, "adopted"), environment(namespace, "shared"), *made_by_hand(namespace)[2:4])
    stack.write(f"""
        options = ResourceOptions(import_="{namespace}/adopted")
        fission.Environment("adopted", image="{IMAGE}", poolsize=1, termination_grace_period=0, opts=options)
        shared = fission.Environment.get("shared", "{namespace}/shared")
        scaled = fission.get_function("scaled")
        pulumi.export("image", shared.image)
        pulumi.export("scaled", [scaled.id, scaled.max_scale, scaled.resources.limits["cpu"]])
        pulumi.export("poolsize", fission.get_environment_output(shared.name, shared.namespace).poolsize)
    """)
    assert stack.engine("up", "--yes").changes == {"adopted": "import"}
    assert stack.outputs() == {"image": IMAGE, "scaled": [f"{namespace}/scaled", 4, "500m"], "poolsize": 1}

    stack.destroy("--refresh")
    left = everything_in(cluster, namespace)
    assert left.keys() == {"Environment/shared", "Function/hello", "Function/scaled"}
    assert not any(OWNER in each["metadata"].get("annotations", {}) for each in left.values())
