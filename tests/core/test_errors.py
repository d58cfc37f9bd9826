"""An error carries its object, cause and next step as data, and each front end words the step."""

import json
from string import Formatter

import pytest

from pulumi_fission.core.cluster.failures import error_for_status
from pulumi_fission.core.errors import BuildFailed, Incomplete, NoPermission, QuotaExceeded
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
