"""A namespace as the files of a Pulumi project that adopts it."""

from pulumi_fission.core.export.project import Project, export_project

__all__ = ["Project", "export_project"]
