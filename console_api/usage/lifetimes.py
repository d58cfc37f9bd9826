"""Tells a function's calls from those of a deleted one that had its name. Usage rows hold only the name."""

from collections.abc import Mapping
from datetime import datetime, timedelta

from sqlalchemy import Connection, func, select

from console_api.database.tables import invocations
from pulumi_fission.core.cluster import Cluster, apis
from pulumi_fission.core.errors import FissionError

Created = Mapping[str, datetime]
"""When each of a tenant's present functions was made, by name."""

# Kubernetes cuts creation times to whole seconds, and its clock may be a little behind the console's.
CREATION_SLACK = timedelta(seconds=5)


async def creation_times(cluster: Cluster, namespace: str, function: str | None) -> Created | None:
    """None if the cluster cannot say. Usage can still be read then, by name alone."""
    try:
        fields = f"metadata.name={function}" if function else ""
        found = await cluster.list(apis.FUNCTION, namespace, fields=fields, metadata_only=True)
    except FissionError:
        return None
    return {each["metadata"]["name"]: datetime.fromisoformat(each["metadata"]["creationTimestamp"]) for each in found}


def beginnings(connection: Connection, namespace: str, created: Created) -> dict[str, datetime]:
    """The time from which each name's calls are the present function's.

    That is its creation, or the console's own record of the delete before it, which is more exact.
    """
    if not created:
        return {}
    row = invocations.c
    deletes = select(row.function_name, func.max(row.started_at)).where(
        row.namespace == namespace,
        row.started_at.between(min(created.values()), max(created.values()) + CREATION_SLACK),
        row.event_type == "delete",
        row.function_name.in_(created),
    )
    deleted = dict(connection.execute(deletes.group_by(row.function_name)).all())
    return {name: max(moment, deleted.get(name, moment)) for name, moment in created.items()}
