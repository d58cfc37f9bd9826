"""The Python SDK. All but `runtime` and `launcher` is written by `python -m pulumi_fission.provider.codegen`."""
