"""Reads cron schedules as Fission's timer does, and says when they run."""

from pulumi_fission.core.cron.schedules import Schedule, parse

__all__ = ["Schedule", "parse"]
