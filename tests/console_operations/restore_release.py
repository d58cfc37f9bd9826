"""Puts a record of record_release.py back into a cluster, a database and Grafana.

Only what cannot be the same again is changed: UIDs, archives' IDs, the addresses of test servers, and the times of the
rows that the console reads or prunes by their age.
"""

import asyncio
import json
import lzma
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import psycopg
from psycopg.rows import dict_row

from pulumi_fission.core.packaging import Archive
from tests.console_operations.grafana_mock import Organisation
from tests.console_operations.release_stage import as_admin
from tests.support import eventually
from tests.support.clients import connect

ENABLED = "fission.io/enabled"


def restore_cluster(cluster, folder, addresses):
    """Creates the recorded objects. Returns the record as it reads with their new UIDs and addresses."""
    text = (folder / "record.json").read_text()
    recorded = json.loads(text)
    for name, old in recorded["addresses"].items():
        text = text.replace(old, f"<{name}>")
    for name, new in addresses.items():
        text = text.replace(f"<{name}>", new)
    namespaces = [each["metadata"]["name"] for each in recorded["objects"] if each["kind"] == "Namespace"]
    _remove(cluster, namespaces)
    for url, file in recorded["archives"].items():
        (namespace,) = {each["metadata"]["namespace"] for each in recorded["objects"] if url in json.dumps(each)}
        text = text.replace(url, asyncio.run(_store(cluster, namespace, folder / file)))

    # They were recorded owners first. Fission is kept out until all are there, or it would build the Packages again.
    for index in range(len(recorded["objects"])):
        each = json.loads(text)["objects"][index]
        uid, status = each["metadata"].pop("uid"), each.pop("status", None)
        each["metadata"].get("labels", {}).pop(ENABLED, None)
        if each["kind"] == "Function":
            _wait_for_quota(cluster, each["metadata"]["namespace"])
        made = cluster.api.post(cluster.url(each["kind"], each["metadata"].get("namespace")), json=each)
        assert made.is_success, made.text
        metadata = made.json()["metadata"]
        text = text.replace(uid, metadata["uid"])
        if status:
            cluster.patch(each["kind"], metadata["namespace"], metadata["name"], {"status": status}, "status")
    for namespace in namespaces:
        cluster.patch("Namespace", None, namespace, {"metadata": {"labels": {ENABLED: "true"}}})
    return json.loads(text)


def _remove(cluster, namespaces):
    """A cluster that outlives the tests still has them from the last run."""
    for namespace in namespaces:
        cluster.delete("Namespace", None, namespace)
    eventually(lambda: not any(cluster.get("Namespace", None, each) for each in namespaces), timeout=180)


def _wait_for_quota(cluster, namespace):
    eventually(
        lambda: all(
            each["status"].get("used", {}).keys() >= each["spec"]["hard"].keys()
            for each in cluster.list("ResourceQuota", namespace)
        )
    )


async def _store(cluster, namespace, file):
    async with connect(cluster) as fission:
        return await fission.archives.service.put(Archive.of_bytes(lzma.decompress(file.read_bytes())), namespace, "")


def restore_database(folder, record, scratch, postgres):
    """Loads the dump, and returns the DSN. Call it after `restore_cluster`, which dates the functions."""
    if postgres:
        as_admin(
            postgres, "psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", "--file", folder / "database.sql", "postgres"
        )
        dsn = psycopg.conninfo.make_conninfo(record["dsn"], port=postgres.port)
    else:
        dsn = f"sqlite:///{scratch / 'console.db'}"
        with closing(_connect(dsn)) as connection:
            connection.executescript((folder / "database.sql").read_text())
    # A call from before its function was made would count as an earlier function's.
    now = datetime.now(UTC)
    with closing(_connect(dsn)) as connection:
        for row in connection.execute("SELECT id FROM invocations").fetchall():
            moment = _literal(now + timedelta(milliseconds=row["id"]), postgres)
            connection.execute(f"UPDATE invocations SET started_at = {moment} WHERE id = {row['id']}")
        connection.execute(f"UPDATE written_batches SET written_at = {_literal(now, postgres)}")
        connection.execute(f"UPDATE console_jobs SET due_at = {_literal(now, postgres)}")
        connection.execute(f"UPDATE token_spending SET day = '{now.date()}'")
    return dsn


def _literal(moment, postgres):
    return f"'{moment:%Y-%m-%d %H:%M:%S.%f}{'+00' if postgres else ''}'"


def _connect(dsn):
    if not dsn.startswith("sqlite:"):
        return psycopg.connect(dsn, autocommit=True, row_factory=dict_row)
    connection = sqlite3.connect(dsn.removeprefix("sqlite:///"), isolation_level=None, timeout=30)
    connection.row_factory = sqlite3.Row
    return connection


def rows_of(dsn):
    """Every table's rows, read without any of the console's code."""
    tables = "SELECT tablename AS name FROM pg_tables WHERE schemaname = 'public'"
    if dsn.startswith("sqlite:"):
        tables = "SELECT name FROM sqlite_master WHERE type = 'table'"
    with closing(_connect(dsn)) as connection:
        names = [row["name"] for row in connection.execute(tables)]
        return {name: [dict(row) for row in connection.execute(f"SELECT * FROM {name}")] for name in names}


def restore_grafana(grafana, record):
    grafana.reset()
    for number, fields in record["grafana"].items():
        grafana.organisations[int(number)] = Organisation(**fields | {"members": set(fields["members"])})
    for _ in record["grafana"]:
        next(grafana.ids)
