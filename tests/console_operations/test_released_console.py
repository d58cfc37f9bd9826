"""Today's console opens the cluster and the database of every release, and goes on working with them.

released/0.1.0-* is what commit 4524d62's console wrote and answered. record_release.py made it. The tests share
one console for each record, and those that only read come first.
"""

import io
import re
import subprocess
import zipfile
from types import SimpleNamespace

import psycopg
import pytest

from tests.console.harness import CONSOLE, console_env, retire, running_console
from tests.console.samples import ok, refusal, says, serves
from tests.console_operations.record_release import project
from tests.console_operations.release_stage import RELEASED, stage
from tests.console_operations.restore_release import restore_cluster, restore_database, restore_grafana, rows_of
from tests.support import eventually

# Kubernetes dates the restored objects anew, and gives them new versions. `raw` is the whole object.
OF_THE_RESTORE = {"created_at", "etag", "raw", "next_runs"}


@pytest.fixture(scope="module", params=sorted(path.name for path in RELEASED.glob("*-*")))
def old(request, cluster, sqs, grafana_server, tmp_path_factory):
    """Today's console on one record, with the rows and answers that it had before any test changed them."""
    folder, scratch = RELEASED / request.param, tmp_path_factory.mktemp("released")
    postgres = request.getfixturevalue("postgres") if request.param.endswith("postgres") else None
    with stage(request.param, sqs, postgres and grafana_server) as around:
        record = restore_cluster(cluster, folder, around.addresses)
        dsn = restore_database(folder, record, scratch, postgres)
        if postgres:
            restore_grafana(grafana_server, record)
        users = {"ada": around.ada, "bob": around.bob}
        namespaces = {name: record["answers"][name]["/ns/debug"]["namespace"] for name in users}
        queue = sqs.new_queue(record["answers"]["ada"]["/mqtriggers"][0]["queue"])
        rows = rows_of(dsn)
        settings = around.settings | {"BILLING_DSN": dsn, "ROUTER_METRICS_INTERVAL": "500ms"}
        with running_console(cluster, scratch, **settings) as console:
            eventually(lambda: is_acknowledged(around.ada), timeout=180)
            answers = {
                name: {path: ok(users[name].get(path)) for path in paths} for name, paths in record["answers"].items()
            }
            yield SimpleNamespace(
                **users,
                console=console,
                record=record,
                namespaces=namespaces,
                dsn=dsn,
                queue=queue,
                rows=rows,
                rows_on_opening=rows_of(dsn),
                answers=answers,
                scratch=scratch,
            )
        for namespace in namespaces.values():
            retire(cluster, namespace)


def is_acknowledged(user):
    return all(each["ready"] for kind in ("time", "kw", "mq") for each in ok(user.get(f"/{kind}triggers")))


def as_far_as(then, now):
    """Today's answer without the fields that have been added since, and with the old ones that a restore changes."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {
            key: then[key] if key in OF_THE_RESTORE else as_far_as(then[key], now[key]) for key in then if key in now
        }
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return list(map(as_far_as, then, now))
    return now


def missing(rows, among):
    return [row for row in rows if not any(row.items() <= each.items() for each in among)]


def url_of(old, name):
    return old.answers["ada"][f"/functions/{name}"]["url"].replace("{id}", "7")


def download(user, name):
    with zipfile.ZipFile(io.BytesIO(user.get(f"/functions/{name}/archive").raise_for_status().content)) as archive:
        return contents(archive)


def contents(archive):
    return {each.filename: (archive.read(each), each.external_attr >> 16 & 0o777) for each in archive.infolist()}


def test_every_list_and_read_gives_what_the_release_gave(old):
    for name, answers in old.record["answers"].items():
        for path, then in answers.items():
            now = old.answers[name][path]
            if path.startswith("/usage/calls"):
                # The router may have counted more since.
                calls = [{key: each[key] for key in each if key != "started_at"} for each in then]
                assert calls and missing(calls, now) == [], name
            else:
                assert as_far_as(then, now) == then, (name, path)


def test_the_migrated_database_has_every_row(old):
    rows = dict(old.rows)
    assert all(rows[table] for table in ("invocations", "audit_log", "token_spending", "written_batches"))
    # The console moves these on as it runs.
    del rows["console_schema_version"]
    rows["console_jobs"] = [{"name": row["name"]} for row in rows["console_jobs"]]
    rows["grafana_tenants"] = [
        {key: row[key] for key in row if key != "fingerprint"} for row in rows["grafana_tenants"]
    ]
    for table, expected in rows.items():
        assert missing(expected, old.rows_on_opening[table]) == [], table


def test_the_functions_answer_and_the_short_route_stays_with_its_first_claim(old):
    for url, text in old.record["served"].items():
        serves(old.console.http, url, text)
    # Ada's trigger was restored first, so only the stored claims can say this.
    assert old.console.http.get(f"/fn{old.record['shared']}").text == "bob -"
    assert ok(old.ada.post("/functions/greet/invoke", params={"method": "GET"}))["body"] == "two héllo"


def test_the_gateway_token_works_and_the_one_before_it_does_not(old):
    def call(user, name, token):
        path = f"/fission-function/{old.namespaces[user]}/{name}"
        return old.console.http.get(path, headers={"Authorization": f"Bearer {old.record[token]}"})

    eventually(lambda: call("ada", "greet", "token").text == "two héllo")
    assert refusal(call("ada", "greet", "revoked_token")) == (401, "unauthenticated")
    assert refusal(call("bob", "first", "token")) == (401, "unauthenticated")


def test_a_one_file_function_is_edited_grows_a_file_and_rolls_back(old):
    ada, http, url = old.ada, old.console.http, url_of(old, "greet")
    files = ok(ada.get("/functions/greet/files"))
    code = old.record["answers"]["ada"]["/functions/greet"]["code"]
    assert [(each["path"], each["text"]) for each in files["files"]] == [("main.py", code)]
    main = "from more import WORD\n" + code.replace('"two "', "WORD")
    changes = [{"path": "main.py", "text": main}, {"path": "more.py", "text": "WORD = 'four '\n"}]
    edited = ada.patch("/functions/greet/files", json={"changes": changes}, headers={"If-Match": files["etag"]})
    assert (ok(edited)["revision"], edited.json()["timeout"]) == (4, 45)
    serves(http, url, "four héllo")
    ok(ada.put("/functions/greet/envvars", json={"env_vars": {"GREETING": "new"}}))
    ok(ada.post("/functions/greet/rollback", json={"revision": 1}))
    serves(http, url, "one new")
    assert [each["revision"] for each in ok(ada.get("/functions/greet/revisions"))] == [4, 3, 2, 1]


def test_a_zip_keeps_its_bytes_and_modes_through_an_edit_and_rolls_back(old):
    ada, http, url = old.ada, old.console.http, url_of(old, "project")
    uploaded = contents(zipfile.ZipFile(io.BytesIO(project("large", large=True)["archive"][1])))
    assert download(ada, "project") == uploaded
    ok(ada.patch("/functions/project/files", json={"changes": [{"path": "lib/words.py", "text": "WORD = 'new'"}]}))
    serves(http, url, "new")
    assert download(ada, "project") == uploaded | {"lib/words.py": (b"WORD = 'new'", 0o644)}
    ok(ada.post("/functions/project/rollback", json={"revision": 2}))
    serves(http, url, "large")


@pytest.mark.parametrize(
    ("name", "change", "before"),
    [
        ("built", {"code": says("new"), "deps": ""}, "built -"),
        ("brief", {"code": "module.exports = async () => 'new'"}, "node -"),
    ],
)
def test_a_built_function_and_one_with_a_ttl_are_edited_and_roll_back(old, name, change, before):
    ok(old.ada.put(f"/functions/{name}/code", json=change | {"verify": False}))
    serves(old.console.http, url_of(old, name), "new")
    back = ok(old.ada.post(f"/functions/{name}/rollback", json={"revision": 1}))
    serves(old.console.http, url_of(old, name), before)
    assert back["expires_at"] == old.record["answers"]["ada"][f"/functions/{name}"]["expires_at"]


def test_the_triggers_fire_and_are_edited(old, cluster):
    ada, namespace = old.ada, old.namespaces["ada"]

    def calls(function, source):
        return ok(ada.get("/usage", params={"function": function, "trigger_type": source}))["totals"]["calls"]

    runs, events = calls("greet", "cron"), calls("brief", "event")
    assert runs >= sum(row["trigger_type"] == "cron" for row in old.rows["invocations"]) > 0
    assert ok(ada.put("/timetriggers/tick", json={"cron": "@every 1s"}))["subpath"] == "/leap"
    service = {"metadata": {"name": "seen", "namespace": namespace}, "spec": {"clusterIP": "None"}}
    cluster.apply({"apiVersion": "v1", "kind": "Service", **service})
    # The consumer has the keys, and the token, that the release stored.
    old.queue.send("job")
    eventually(lambda: old.queue.size() == 0, timeout=120)
    eventually(lambda: calls("greet", "cron") > runs and calls("brief", "event") > events, timeout=120)

    assert ok(ada.put("/mqtriggers/jobs", json={"concurrency": 3}))["queue"] == old.queue.name
    assert ok(ada.put("/kwtriggers/watch", json={"resourceType": "job"}))["functionName"] == "brief"
    assert ok(ada.put("/timetriggers/tick", json={"paused": True}))["paused"]
    for path in ("/mqtriggers/jobs", "/kwtriggers/watch", "/timetriggers/tick"):
        ok(ada.delete(path))
    eventually(lambda: not cluster.list("Secret", namespace, "app=sqs-consumer"))


def test_usage_the_budget_and_the_audit_chain_go_on_from_the_old_rows(old, cluster):
    ada = old.ada
    (head,) = old.rows["audit_head"]
    ok(old.bob.put("/functions/first/timeout", json={"timeout": 30}))
    eventually(lambda: ok(old.bob.get("/audit"))["entries"][0]["id"] > head["last_id"])
    command = [*CONSOLE, "verify-audit", "--expect", f"{head['last_id']}:{head['last_hash']}"]
    env = console_env(cluster, old.scratch, BILLING_DSN=old.dsn, KUBECONFIG="")
    verified = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
    assert verified.returncode == 0, verified.stderr
    assert int(re.search(r"intact: (\d+) entries", verified.stdout)[1]) > head["last_id"]

    ok(old.bob.post("/functions/first/invoke"))
    eventually(lambda: ok(old.bob.get("/usage"))["sources"].keys() >= {"http", "console"})

    ok(ada.post("/ai/ask", json={"prompt": "100", "stream": False}))
    eventually(lambda: sum(row["tokens"] for row in rows_of(old.dsn)["token_spending"]) == 1234 + 100)
    rows = rows_of(old.dsn)
    for table in ("invocations", "audit_log"):
        assert missing(old.rows[table], rows[table]) == []


def test_the_grafana_dashboard_keeps_its_link_and_sees_the_old_rows(old, grafana_server):
    if "grafana" not in old.record:  # On SQLite there was none.
        assert not ok(old.ada.get("/stats/dashboard-url"))["url"]
        return
    link = ok(old.ada.get("/stats/dashboard-url"))["url"]
    assert link.rpartition("/")[2] == old.record["dashboard_url"].rpartition("/")[2]
    source = grafana_server.named(old.namespaces["ada"]).data_sources["fission-user-pg"]
    with psycopg.connect(old.dsn, user=source["user"], password=source["secureJsonData"]["password"]) as connection:
        seen = connection.execute("SELECT DISTINCT namespace, function_name FROM tenant_invocations").fetchall()
    assert set(seen) == {(old.namespaces["ada"], name) for name in ("greet", "project", "brief", "built", "gone")}
