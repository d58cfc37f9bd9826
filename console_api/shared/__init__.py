"""Plumbing that any feature may use. It imports no feature."""
