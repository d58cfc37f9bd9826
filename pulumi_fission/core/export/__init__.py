"""Exports a namespace as a Pulumi project that adopts its objects."""

from pulumi_fission.core.export.project import Project, export_project

__all__ = ["Project", "export_project"]
