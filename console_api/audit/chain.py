"""Appends to the audit log's hash chain, and verifies it.

Each entry's hash covers its fields and the hash before it. The format is stored, so it never changes.
"""

import hashlib
import json
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, insert, select, update

from console_api.database.tables import audit_head, audit_log
from pulumi_fission.core.errors import FissionError


class Entry(NamedTuple):
    """The fields of one audit entry that its hash covers."""

    at: datetime
    namespace: str
    actor: str
    action: str
    target: str
    function_name: str | None
    detail: str
    request_id: str | None


class Head(NamedTuple):
    """The ID and hash of the newest entry.

    Kept outside the database, it proves later that nothing up to it was rewritten.
    """

    id: int
    hash: str

    def __str__(self) -> str:
        return f"{self.id}:{self.hash}"


class ChainBroken(FissionError):
    """The audit log is not what was written."""


def append(connection: Connection, entries: Sequence[Entry]) -> None:
    # The row lock lets only one replica append at a time.
    head = Head(*connection.execute(select(audit_head.c.last_id, audit_head.c.last_hash).with_for_update()).one())
    rows = []
    for entry in entries:
        head = _after(head, entry)
        rows.append({"id": head.id, "hash": head.hash, **entry._asdict()})
    connection.execute(insert(audit_log), rows)
    connection.execute(update(audit_head).values(last_id=head.id, last_hash=head.hash))


def verify(connection: Connection, expected: Head | None = None) -> Head:
    # One statement, so that entries appended meanwhile are not taken for tampering.
    newest = select(audit_log.c.id).order_by(audit_log.c.id.desc()).limit(1).scalar_subquery()
    recorded = connection.execute(select(audit_head.c.last_id, audit_head.c.last_hash, newest)).first()
    if recorded is None:
        raise ChainBroken("The audit log's head was removed.")
    last = Head(recorded[0], recorded[1])
    if (recorded[2] or 0) > last.id:
        raise ChainBroken(f"Audit entry {recorded[2]} was added outside the console.")
    head = Head(0, "")
    columns = [audit_log.c.id, audit_log.c.hash, *(audit_log.c[name] for name in Entry._fields)]
    rows = select(*columns).where(audit_log.c.id <= last.id).order_by(audit_log.c.id)
    with connection.execute(rows.execution_options(yield_per=1000)) as result:
        for row in result:
            head = _after(head, Entry(*row[2:]))
            if row.id > head.id:
                raise ChainBroken(f"Audit entry {head.id} was removed.")
            if Head(row.id, row.hash) != head:
                raise ChainBroken(f"Audit entry {row.id} was changed.")
            if expected and expected.id == head.id and expected != head:
                raise ChainBroken(f"The audit log was rewritten at or before entry {head.id}.")
    if head.id < max(last.id, expected.id if expected else 0):
        raise ChainBroken(f"Audit entries from {head.id + 1} on were removed.")
    if head != last:
        raise ChainBroken(f"Audit entry {head.id} was changed.")
    return head


def _after(head: Head, entry: Entry) -> Head:
    fields = [head.hash, head.id + 1, entry.at.isoformat(timespec="microseconds"), *entry[1:]]
    return Head(head.id + 1, hashlib.sha256(json.dumps(fields, separators=(",", ":")).encode()).hexdigest())
