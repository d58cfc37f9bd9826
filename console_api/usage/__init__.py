"""Calls and changes of functions: recording them, and reporting on them."""
