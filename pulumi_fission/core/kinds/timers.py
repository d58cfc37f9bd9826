"""Reads a stored TimeTrigger's schedule, and pauses or resumes it.

Fission has no field that pauses a trigger. So a paused one gets a schedule that is valid and never due, and keeps its
own in an annotation. Every supported timer drops the old schedule when the spec changes, and sleeps on one with no run.
Both change in one write. If another tool sets `spec.cron`, the trigger runs again and the annotation means nothing.
"""

from datetime import datetime

from pulumi_fission.core import cron
from pulumi_fission.core.documents import Json, at, put
from pulumi_fission.core.metadata import annotate, annotations_of

# These two are stored in users' clusters, and never change.
NEVER = "0 0 30 2 *"
# It has no reserved prefix, so that an imported program shows it.
PAUSED_CRON = "paused-cron"


def is_paused(trigger: Json) -> bool:
    return at(trigger, "spec.cron") == NEVER and PAUSED_CRON in annotations_of(trigger)


def schedule_text(trigger: Json) -> str:
    """The schedule that it runs on, or will run on once it is resumed."""
    return annotations_of(trigger)[PAUSED_CRON] if is_paused(trigger) else at(trigger, "spec.cron") or ""


def set_schedule(trigger: Json, text: str, *, paused: bool) -> None:
    put(trigger, "spec.cron", NEVER if paused else text)
    annotate(trigger, PAUSED_CRON, text if paused else None)


def scheduled_at(trigger: Json) -> datetime:
    """When the spec was last written. The timer then starts the schedule anew, and `@every` counts from that moment."""
    metadata = trigger["metadata"]
    writers = metadata.get("managedFields") or ()
    written = [each["time"] for each in writers if each.get("time") and "f:spec" in (each.get("fieldsV1") or {})]
    return max(map(datetime.fromisoformat, [metadata["creationTimestamp"], *written]))


def upcoming_runs(trigger: Json, now: datetime, count: int) -> list[datetime]:
    """The next runs, of which a paused trigger has none. Raises ValueError if the timer cannot read the schedule."""
    if is_paused(trigger):
        return []
    return cron.parse(schedule_text(trigger)).upcoming(scheduled_at(trigger), now, count)
