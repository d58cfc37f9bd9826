"""`ReadRequest.timeout`. The Pulumi CLI that the tests install is too old to send it, so they make the request."""

import asyncio
import json

import pytest

from pulumi_fission.core.errors import TimedOut
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.lifecycle import Lifecycle
from pulumi_fission.core.settings import Settings
from pulumi_fission.provider.engine import Engine
from pulumi_fission.provider.protocol import provider_pb2
from pulumi_fission.provider.resources import Call, ResourceCalls
from pulumi_fission.provider.secrecy import Secrets
from tests.core.test_credentials import kubeconfig
from tests.support.clients import serve

URN = "urn:pulumi:dev::test::fission:index:Environment::python"
INPUTS = {"name": "python", "namespace": "default", "image": "i"}


@pytest.mark.parametrize(
    "sent",
    [{}, {"inputs": INPUTS, "properties": INPUTS}, {"inputs": INPUTS, "properties": INPUTS | {"uid": "1"}}],
    ids=["import", "get", "refresh"],
)
async def test_a_read_ends_when_its_timeout_does(sent):
    async def never_answer(request):
        await asyncio.Event().wait()

    request = provider_pb2.ReadRequest(id="default/python", urn=URN, timeout=0.2, **sent)
    async with serve(never_answer) as url, Fission(Settings(kubeconfig=json.dumps(kubeconfig(server=url)))) as fission:
        with pytest.raises(TimedOut, match=r"Environment default/python: not done after 0\.2 s"):
            await ResourceCalls(Lifecycle(fission)).read(request, Call(Engine(None), URN, Secrets()))
