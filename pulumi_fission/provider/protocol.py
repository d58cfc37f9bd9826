"""Pulumi's gRPC messages, loaded from its SDK without the rest of it, which would double the plugin's start-up time."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import TYPE_CHECKING

__all__ = ["CHANNEL_OPTIONS", "engine_pb2", "plugin_pb2", "provider_pb2", "provider_pb2_grpc", "status_pb2"]

_ENGINE_MESSAGE_LIMIT = 400 * 2**20
CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", _ENGINE_MESSAGE_LIMIT),
    ("grpc.max_send_message_length", _ENGINE_MESSAGE_LIMIT),
    ("grpc.enable_http_proxy", 0),
]

if TYPE_CHECKING or "pulumi" in sys.modules:
    from pulumi.runtime.proto import engine_pb2, plugin_pb2, provider_pb2, provider_pb2_grpc, status_pb2
else:
    _package = ModuleSpec("_pulumi_proto", None, is_package=True)
    _package.submodule_search_locations = [str(Path(find_spec("pulumi").origin).parent / "runtime" / "proto")]
    sys.modules[_package.name] = module_from_spec(_package)
    globals().update({name: import_module(f"{_package.name}.{name}") for name in __all__ if "_pb2" in name})
