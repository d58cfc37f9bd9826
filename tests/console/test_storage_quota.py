"""What a tenant's functions hold in storage is counted, and limited, whichever way it gets there."""

import asyncio
import base64
import json
import random
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from datetime import timedelta
from urllib.parse import unquote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kubernetes.utils import parse_quantity

from console_api.functions.storage_claims import StorageClaims
from console_api.shared.errors import RateLimited
from console_api.shared.quantities import in_words, parse_bytes, to_quantity
from console_api.tenants.package_sizes import SIZE
from console_api.tenants.settings import StorageSettings
from console_api.tenants.storage import UNRECORDED_BYTES, StorageQuota
from console_api.tenants.storage_ledger import RESERVED, Balance
from pulumi_fission.core.apps import AppRecord
from pulumi_fission.core.apps.storage_claim import NewPackage
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.operation import Operation
from pulumi_fission.core.ownership import OWNER, new_annotation
from pulumi_fission.core.packaging import Archive
from pulumi_fission.core.settings import Settings
from tests.console.samples import as_the_go_service_wrote_it, create, leftovers, ok, refusal, says, serves, zipped
from tests.support import eventually

KIB = 1024
_random = random.Random(14)


def project(kib, text="ok", **files):
    """A zip that takes about `kib` KiB however it is compressed. The adapter adds a little."""
    return zipped({"main.py": says(text), "data.bin": _random.randbytes(kib * KIB)} | files)


def upload(user, name, content):
    return user.post("/functions", data={"name": name, "verify": "false"}, files={"archive": ("a.zip", content)})


def redeploy(user, name, content):
    return user.put(f"/functions/{name}/archive", data={"verify": "false"}, files={"archive": ("a.zip", content)})


def storage(user):
    (row,) = (row for row in ok(user.get("/ns/status"))["quota"] if row["resource"] == "storage")
    return int(parse_quantity(row["used"])), row["hard"]


def set_limit(cluster, user, limit):
    ok(user.get("/ns/debug"))
    change = {"metadata": {"annotations": {"fission-console/storage": str(limit)}}}
    cluster.patch("resourcequota", user.namespace, "fission-console", change)


def on_volume(cluster, user):
    return {path.name: path.stat().st_size for path in (cluster.dir / "archives/_tenant_" / user.namespace).glob("*")}


def really_held(cluster, user):
    """From the Packages and the storage service's own files, with nothing that the console has noted."""
    slots = [
        p["spec"].get(slot, {}) for p in cluster.list("Package", user.namespace) for slot in ("source", "deployment")
    ]
    files = [unquote(slot["url"]).partition("/fission-functions/")[2] for slot in slots if slot.get("url")]
    literals = sum(len(base64.b64decode(slot.get("literal", ""))) for slot in slots)
    return literals + sum((cluster.dir / "archives" / file).stat().st_size for file in files)


def reservations(cluster, user):
    return [key for key in cluster.get("namespace", None, user.namespace)["metadata"]["annotations"] if RESERVED in key]


def revisions(user, name):
    return [revision["revision"] for revision in ok(user.get(f"/functions/{name}/revisions"))]


def assert_refused(reply):
    assert refusal(reply) == (403, "quota_exceeded"), reply.text
    return reply.json()["detail"]


def test_every_way_in_is_counted_and_refused_and_a_refusal_leaves_nothing(cluster, user):
    assert storage(user) == (0, "1Gi")
    ok(upload(user, "big", project(300)))
    create(user, "small", verify=False)
    ok(user.put("/functions/small/code", json={"code": says("second"), "verify": False}))
    used, _ = storage(user)
    assert used == really_held(cluster, user) > 300 * KIB

    set_limit(cluster, user, used + 100)
    before = leftovers(cluster, user.namespace), on_volume(cluster, user)
    noise = base64.b64encode(_random.randbytes(100 * KIB)).decode()
    files = [{"path": "main.py", "text": says("x")}]
    replies = [
        user.post("/functions", json={"name": "new", "language": "nodejs", "code": "module.exports = () => 1"}),
        user.post("/functions", json={"name": "new", "language": "python", "code": says("x"), "deps": "--no-index"}),
        user.post("/functions", json={"name": "new", "files": files}),
        upload(user, "new", project(300)),
        user.post("/functions/big/clone", json={"new_name": "new"}),
        redeploy(user, "big", project(400)),
        user.patch("/functions/big/files", json={"changes": [{"path": "more.bin", "base64": noise}]}),
        user.put("/functions/small/code", json={"code": f"{says('x')}# {noise}"}),
    ]
    for reply in replies:
        detail = assert_refused(reply)
        assert f"uses {in_words(used)} of {in_words(used + 100)} of storage" in detail
        assert re.search(r"this code needs [\d.]+ KiB\. Delete a function, deploy .*operator", detail)
    assert (leftovers(cluster, user.namespace), on_volume(cluster, user)) == before
    assert (reservations(cluster, user), revisions(user, "small")) == ([], [2, 1])
    assert refusal(upload(user, "small", project(300))) == (409, "already_exists")

    ok(user.delete("/functions/big"))
    ok(upload(user, "new", project(290)))
    assert storage(user) == (really_held(cluster, user), to_quantity(used + 100))


def test_what_a_build_makes_counts_and_is_removed_if_it_does_not_fit(cluster, user):
    built = project(300, **{"requirements.txt": "--no-index\n"})
    set_limit(cluster, user, "500Ki")
    assert "this code and what its build made need" in assert_refused(upload(user, "built", built))
    assert (leftovers(cluster, user.namespace), on_volume(cluster, user), storage(user)) == (set(), {}, (0, "500Ki"))

    set_limit(cluster, user, "1100Ki")
    ok(upload(user, "built", built))
    before = on_volume(cluster, user)
    assert storage(user)[0] == sum(before.values()) > 600 * KIB
    detail = assert_refused(redeploy(user, "built", project(350, **{"requirements.txt": "--no-index\n"})))
    assert "its build made" in detail
    assert detail.endswith("Revision 1 is still serving.")
    assert (on_volume(cluster, user), reservations(cluster, user)) == (before, [])


async def test_a_tenants_fifth_build_waits_for_one_of_its_four_to_end(cluster, namespace):
    async with Fission(Settings(kubeconfig=str(cluster.kubeconfig))) as fission:
        claims = StorageClaims(StorageQuota(fission, StorageSettings()), build_timeout=timedelta(seconds=0.2))

        async def begin(deploys, name, builds=True):
            claim = claims.claim(NewPackage(namespace, name, builds), Operation("test"))
            await (await deploys.enter_async_context(claim)).before_upload(KIB)

        async with AsyncExitStack() as first, AsyncExitStack() as others:
            await begin(first, "first")
            for name in ("second", "third", "fourth"):
                await begin(others, name)
            await begin(others, "ready-to-run", builds=False)
            with pytest.raises(RateLimited, match="builds at once"):
                await begin(others, "fifth")
            await first.aclose()
            await begin(others, "sixth")


def test_a_full_tenant_gives_up_old_revisions_and_one_over_its_limit_can_shrink(cluster, user):
    set_limit(cluster, user, "1100Ki")
    url = ok(upload(user, "app", project(300, "one")))["url"]
    assert not any("warnings" in ok(redeploy(user, "app", project(300, text))) for text in ("two", "three"))
    (warning,) = ok(redeploy(user, "app", project(310, "four")))["warnings"]
    assert "revision 1 of app was deleted" in warning
    assert revisions(user, "app") == [4, 3, 2]

    set_limit(cluster, user, "100Ki")
    assert "deploy at most the 3" in assert_refused(redeploy(user, "app", project(320)))
    ok(user.post("/functions/app/rollback", json={"revision": 3}))
    ok(user.put("/functions/app/envvars", json={"env_vars": {"A": "b"}, "verify": False}))
    broken = zipped({"main.py": "import absent\ndef main(): pass\n"})
    assert user.put("/functions/app/archive", files={"archive": ("a.zip", broken)}).status_code == 422
    assert revisions(user, "app") == [4, 3, 2], "only a deploy that succeeds drops any"

    (warning,) = ok(redeploy(user, "app", project(200, "five")))["warnings"]
    assert "revisions 2, 3 and 4 of app were deleted" in warning
    assert (revisions(user, "app"), on_volume(cluster, user)) == ([5], {})
    assert 200 * KIB < storage(user)[0] == really_held(cluster, user) < 256 * KIB
    serves(user, url, "five")


def test_revisions_are_given_up_only_after_the_switch_so_that_an_undo_has_its_code(cluster, spied, users):
    user, writes = users(spied.console), []
    ok(upload(user, "app", project(100)))
    set_limit(cluster, user, "1Ki")

    def refuse_the_second(call):
        if call.method == "PUT" and f"{user.namespace}/functions/app?" in call.path:
            writes.append(len(AppRecord(json.loads(call.body)).revisions))
            return 403 if writes[-1] == 1 else None
        return None

    spied.spy.intercept = refuse_the_second
    try:
        assert "warnings" not in ok(redeploy(user, "app", project(50)))
    finally:
        spied.spy.intercept = lambda call: None
    assert (writes[0], writes[-1]) == (2, 1)
    ok(user.post("/functions/app/rollback", json={"revision": 1}))


def test_measuring_holds_up_no_page_repeats_no_read_and_writes_over_no_change(cluster, spied, users):
    user, go_on = users(spied.console), threading.Event()
    assert ok(user.get("/ns/debug"))["user"] == user.sub
    theirs, other = (as_the_go_service_wrote_it(user.namespace, name, "1234")[1] for name in ("pulumi", "other"))
    theirs["metadata"]["annotations"] = {OWNER: new_annotation("urn:pulumi:dev::shop::fission:index:Package::p")}
    cluster.apply(theirs, other)

    def hold_reads(call):
        if f"{user.namespace}/packages/" in call.path:
            go_on.wait(120)

    def change_first(call):
        if call.method == "PATCH" and f"{user.namespace}/packages/other-pkg" in call.path:
            cluster.patch("Package", user.namespace, "other-pkg", {"metadata": {"labels": {"changed": "yes"}}})

    try:
        spied.spy.intercept = hold_reads
        assert storage(user)[0] == 0
        spied.spy.intercept = change_first
        go_on.set()
        eventually(lambda: storage(user)[0] == 8)
    finally:
        spied.spy.intercept = lambda call: None
        go_on.set()
    assert not any(SIZE in each["metadata"].get("annotations", {}) for each in cluster.list("Package", user.namespace))
    before = len(spied.spy.calls)
    assert storage(user)[0] == 8
    assert not [call for call in spied.spy.calls[before:] if f"{user.namespace}/packages/" in call.path]


def test_deploys_at_once_on_two_replicas_share_the_room_that_there_is(cluster, spied, user):
    with spied.console.user(user.sub) as elsewhere:
        ok(elsewhere.get("/ns/debug"))
        set_limit(cluster, user, "800Ki")
        jobs = [((user, elsewhere)[number % 2], f"f{number}", project(300)) for number in range(6)]
        with ThreadPoolExecutor(len(jobs)) as pool:
            replies = list(pool.map(lambda job: upload(*job), jobs))
    assert sorted(reply.status_code for reply in replies)[2:] == [403] * 4
    assert all("of storage" in assert_refused(reply) for reply in replies if not reply.is_success)
    assert len(on_volume(cluster, user)) == len(ok(user.get("/functions"))) == 2


def test_a_deploy_that_has_not_made_its_package_yet_holds_its_room(cluster, spied, user):
    reached, go_on = threading.Event(), threading.Event()

    def hold(call):
        if call.method == "POST" and f"{user.namespace}/packages" in call.path:
            reached.set()
            go_on.wait(120)

    with spied.console.user(user.sub) as elsewhere, ThreadPoolExecutor(1) as pool:
        set_limit(cluster, user, "500Ki")
        spied.spy.intercept = hold
        try:
            first = pool.submit(upload, elsewhere, "first", project(300))
            assert reached.wait(120)
            assert storage(user)[0] == 0
            assert "for deploys that are still running" in assert_refused(upload(user, "second", project(300)))
        finally:
            spied.spy.intercept = lambda call: None
            go_on.set()
        ok(first.result())
    assert_refused(upload(user, "second", project(300)))

    # What a replica that died had reserved is free once its deploy's time is up.
    dead = {f"{RESERVED}dead": f"0123 {400 * KIB} {int(time.time()) - 1}", f"{RESERVED}edited": "?"}
    cluster.patch("namespace", None, user.namespace, {"metadata": {"annotations": dead}})
    create(user, "small", verify=False)
    assert reservations(cluster, user) == []


def test_the_running_total_keeps_up_with_large_and_small_deploys_that_list_nothing(cluster, spied, users):
    user = users(spied.console)
    assert storage(user)[0] == 0
    before = len(spied.spy.calls)

    def unrecorded():
        balance = Balance.of(cluster.get("namespace", None, user.namespace))
        return really_held(cluster, user) - balance.added - balance.correction

    ok(upload(user, "large", project(400)))
    assert unrecorded() == 0
    ok(upload(user, "small", project(235)))
    for _ in range(3):
        ok(redeploy(user, "small", project(235)))
    assert 900 * KIB < unrecorded() <= UNRECORDED_BYTES
    ok(upload(user, "one-more", project(235)))
    assert unrecorded() == 0
    assert not [call for call in spied.spy.calls[before:] if f"{user.namespace}/packages?limit" in call.path]


def test_what_other_tools_and_earlier_releases_stored_is_measured(cluster, user):
    async def store(kib):
        async with Fission(Settings(kubeconfig=str(cluster.kubeconfig), storage_url=cluster.storage_url)) as fission:
            return await fission.archives.put(Archive.of_bytes(project(kib)), user.namespace, "old-pkg")

    set_limit(cluster, user, "400Ki")
    stored = as_the_go_service_wrote_it(user.namespace, "old", b"", route=f"/{user.sub}")
    stored[1]["spec"]["deployment"] = asyncio.run(store(300))
    cluster.apply(*stored, *as_the_go_service_wrote_it(user.namespace, "inline", says("x"), route=f"/{user.sub}/x"))
    assert "uses 300." in assert_refused(upload(user, "new", project(150)))
    assert storage(user)[0] == really_held(cluster, user)

    def replace_code(archive):
        cluster.patch("Package", user.namespace, "old-pkg", {"spec": {"deployment": archive}})

    replace_code(asyncio.run(store(350)))
    eventually(lambda: storage(user)[0] == really_held(cluster, user) > 350 * KIB)
    gone = stored[1]["spec"]["deployment"]["url"][:-12] + "0" * 12
    for url in (gone, "https://example.invalid/code.zip"):
        replace_code({"url": url})
        eventually(lambda: storage(user)[0] == len(says("x")))

    set_limit(cluster, user, "plenty")
    assert storage(user)[1] == "1Gi"


@settings(derandomize=True, deadline=None, database=None)
@given(st.integers(0, 5000), st.sampled_from([1, 1000, KIB, KIB**2, KIB**3]))
def test_amounts_are_exact_kubernetes_quantities(count, unit):
    quantity = to_quantity(count * unit)
    assert parse_bytes(quantity) == parse_quantity(quantity) == count * unit


@pytest.mark.parametrize("text", ["500m", "1GB", "-1", "1gi", "Gi"])
def test_a_limit_that_is_no_amount_of_bytes_is_refused_at_start(text):
    with pytest.raises(ValueError, match="like 500Mi"):
        StorageSettings(tenant_max_storage=text)
