"""The child process of shell completion: prints the names of the Apps that start with a prefix.

It reads the command's options and the prefix as JSON from stdin.
"""

import asyncio
import json
import sys

from pulumi_fission.cli.options import ScopeOptions
from pulumi_fission.cli.target import Scope, list_function_names
from pulumi_fission.core.fission import Fission


async def _names(scope: Scope, prefix: str) -> list[str]:
    namespace, slash, _ = prefix.rpartition("/")
    if scope.functions and not slash and scope.options.namespace is None:
        return [each.state["name"] for each in scope.functions]
    settings = scope.settings(namespace or None)
    async with Fission(settings) as fission:
        return [namespace + slash + name for name in await list_function_names(fission, settings.namespace)]


if __name__ == "__main__":
    option_values, word = json.load(sys.stdin)
    found = asyncio.run(_names(Scope.read(ScopeOptions(*option_values)), word))
    print(*sorted({name for name in found if name.startswith(word)}), sep="\n")
