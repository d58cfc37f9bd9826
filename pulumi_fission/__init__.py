"""Fission resources for Pulumi programs. The SDK loads on first use, so that the core needs no Pulumi."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pulumi_fission._sdk import outputs as outputs
    from pulumi_fission._sdk.exports import *  # noqa: F403
else:
    from importlib import import_module

    def __getattr__(name: str) -> object:
        if name == "dynamic":
            return import_module(f"{__name__}.dynamic")
        if name == "outputs":  # where other Pulumi SDKs keep the types of nested outputs
            return import_module(f"{__name__}._sdk.outputs")
        # Python asks here before it imports a submodule, and that must not load the SDK.
        if name[:1].isupper() or name.startswith("get_") or name == "__all__":
            exports = import_module(f"{__name__}._sdk.exports")
            if hasattr(exports, name):
                globals()[name] = getattr(exports, name)
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__getattr__("__all__")})
