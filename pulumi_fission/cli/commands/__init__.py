"""The commands' arguments and help. Each imports the module that does its work only when it runs."""
