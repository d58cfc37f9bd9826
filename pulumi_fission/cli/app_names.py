"""Prints the Apps whose names begin as the shell's word does. The options and the word come as JSON on stdin."""

import asyncio
import json
import sys

from pulumi_fission.cli.options import Where
from pulumi_fission.cli.target import Scope, names_in
from pulumi_fission.core.fission import Fission


async def _names(scope: Scope, begun: str) -> list[str]:
    namespace, slash, _ = begun.rpartition("/")
    if scope.functions and not slash and scope.where.namespace is None:
        return [each.state["name"] for each in scope.functions]
    settings = scope.settings(namespace or None)
    async with Fission(settings) as fission:
        return [namespace + slash + name for name in await names_in(fission, settings.namespace)]


if __name__ == "__main__":
    options, word = json.load(sys.stdin)
    found = asyncio.run(_names(Scope.read(Where(*options)), word))
    print(*sorted({name for name in found if name.startswith(word)}), sep="\n")
