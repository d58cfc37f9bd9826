"""Declares the commands: their arguments, options and help.

`--help` imports all of these modules, so they import nothing slow. A command imports the module that does its work only
when it runs.
"""
