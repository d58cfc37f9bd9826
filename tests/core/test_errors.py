"""An error carries its object, cause and next step as data, and each front end words the step."""

import asyncio
import json
from string import Formatter
from types import SimpleNamespace

import pytest

from pulumi_fission.core.cluster.failures import error_for_status
from pulumi_fission.core.drivers.driver import require_watched
from pulumi_fission.core.errors import BuildFailed, ClusterUnreachable, Incomplete, NoPermission, QuotaExceeded
from pulumi_fission.core.next_steps import NextStep
from pulumi_fission.next_steps import PULUMI_WORDING


def refused(message):
    return error_for_status("Function a/b", "/apis/fission.io/v1", 403, json.dumps({"message": message}).encode())


def test_a_step_is_worded_by_the_front_end_even_inside_another_error():
    failed = BuildFailed("build failed.", subject="Package a/b").suggest(NextStep.FIX_CODE).add_lines("no {such} file")
    error = Incomplete("", "a/b", {}).copy_message(failed).suggest(NextStep.FINISH)

    assert (error.subject, error.reason) == ("Package a/b", "build failed.")
    assert error.describe(PULUMI_WORDING) == (
        "Package a/b: build failed. Fix it and run pulumi up again.\nno {such} file\nRun pulumi up again to finish."
    )
    assert str(failed) == "Package a/b: build failed. Fix it and deploy again.\nno {such} file"


@pytest.mark.parametrize("step", NextStep)
def test_only_pulumis_wording_speaks_of_pulumi(step):
    facts = {name for _, name, _, _ in Formatter().parse(step.value) if name}
    assert "pulumi" not in step.value.lower()
    assert all(f"{{{name}}}" in PULUMI_WORDING[step] for name in facts)
    assert PULUMI_WORDING[step] != step.value


def test_a_refusal_by_the_api_server_needs_no_reading_of_its_text():
    denied = refused('User "ann" cannot create resource "functions" in API group "fission.io"')
    assert isinstance(denied, NoPermission) and denied.subject == "Function a/b"

    full = refused("exceeded quota: q, requested: pods=1, used: pods=9, limited: count/functions.fission.io=3,pods=9")
    assert isinstance(full, QuotaExceeded) and full.limits == {"count/functions.fission.io": "3", "pods": "9"}


def test_an_error_that_is_added_to_another_is_worded_by_the_front_end_too():
    second = BuildFailed("It did not load.").suggest(NextStep.FIX_CODE)
    error = BuildFailed("It failed.").add_sentences(second)
    assert error.describe(PULUMI_WORDING) == "It failed. It did not load. Fix it and run pulumi up again."


def test_resources_that_share_one_failed_call_each_name_themselves():
    shared = ClusterUnreachable("cannot reach the cluster.", subject="Deployment fission/executor")

    async def watches(namespace):
        raise shared

    async def create_both():
        fission = SimpleNamespace(installation=SimpleNamespace(watches=watches))
        resources = [SimpleNamespace(namespace="a", title=f"Function a/{name}") for name in "bc"]
        return await asyncio.gather(*(require_watched(fission, each) for each in resources), return_exceptions=True)

    errors = asyncio.run(create_both())
    assert [str(error) for error in errors] == [f"Function a/{name}: cannot reach the cluster." for name in "bc"]
    assert all(isinstance(error, ClusterUnreachable) for error in errors)
