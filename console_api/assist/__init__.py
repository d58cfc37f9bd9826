"""Syntax checks, and the language-model assistant."""
