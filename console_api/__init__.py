"""The multi-tenant console for Fission. docs/console-code.md explains its layout."""
