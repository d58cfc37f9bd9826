"""Helpers that open the console's database, record calls in it and query it."""

import time

from prometheus_client import REGISTRY
from sqlalchemy import text

from console_api.database import Database, DatabaseSettings
from console_api.usage.recorder import UsageRecorder
from console_api.usage.rows import InvocationRow
from console_api.usage.settings import UsageSettings

ALICE = "fission-aaaaaaaaaaaaaaaa"
BOB = "fission-bbbbbbbbbbbbbbbb"


def open_database(dsn, **settings):
    return Database(DatabaseSettings(billing_dsn=dsn, **settings))


def recorder_for(database):
    return UsageRecorder(database, UsageSettings())


def call(recorder, namespace=ALICE, function="hello", trigger="http", **fields):
    usual = {"started_at": time.time(), "duration_ms": 12, "status_code": 200, "http_method": "POST"}
    usual |= {"route": "", "sent_to": "function"}
    recorder.record_call(InvocationRow(namespace, function, trigger, **usual | fields))


async def sql(database, statement, **parameters):
    def run(connection):
        result = connection.execute(text(statement), parameters)
        return [tuple(row) for row in result] if result.returns_rows else None

    return await database.run(run)


async def count(database, where="true", table="invocations"):
    return (await sql(database, f"SELECT count(*) FROM {table} WHERE {where}"))[0][0]


def dropped(reason, kind="usage"):
    return REGISTRY.get_sample_value("fission_console_records_dropped_total", {"kind": kind, "reason": reason}) or 0
