"""Replaces the symbolic links in a zip with copies of their targets, because Fission refuses links."""

from bisect import bisect_left
from collections.abc import Callable

from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.packaging.file import File, check_path, quote

_MAX_HOPS = 16
_MAX_TARGET_NAMES = 64


def follow_links(
    files: dict[str, File], links: dict[str, str], check_limits: Callable[[int, int], None]
) -> dict[str, File]:
    """The files, with each link replaced by its target's files.

    `files` has an entry for each link too. `check_limits` is called with the count and the size as the copies add up.
    """
    paths = sorted(files)
    targets: dict[str, str] = {}
    result: dict[str, File] = {}
    count = size = 0

    def link_error(link: str, problem: str) -> InvalidInput:
        return InvalidInput(
            f"The zip's link {quote(link)} (to {quote(links[link])}) {problem}. Put a real file in its place."
        )

    def resolve(link: str, hops: int = 0) -> str:
        if link in targets:
            return targets[link]
        if hops > _MAX_HOPS or links[link].count("/") > _MAX_TARGET_NAMES:
            raise link_error(link, "is part of a cycle")
        if links[link].startswith("/"):
            raise link_error(link, "leads outside the zip")
        resolved = link.rpartition("/")[0]
        for name in links[link].split("/"):
            if name == "..":
                if not resolved:
                    raise link_error(link, "leads outside the zip")
                resolved = resolved.rpartition("/")[0]
            elif name not in ("", "."):
                resolved = f"{resolved}/{name}" if resolved else name
                if resolved in links:
                    resolved = resolve(resolved, hops + 1)
        targets[link] = resolved
        return resolved

    def add(path: str, source: str, links_followed: tuple[str, ...]) -> None:
        nonlocal count, size
        count += 1
        size += files[source].size
        check_limits(count, size)
        if source not in links:
            check_path(path)
            result[path] = files[source]
            return
        target = resolve(source)
        if target in files:
            add(path, target, links_followed)
            return
        if not target or source.startswith(target + "/") or source in links_followed or len(links_followed) > _MAX_HOPS:
            raise link_error(source, "is part of a cycle")
        inside = paths[bisect_left(paths, target + "/") : bisect_left(paths, target + "0")]  # "0" follows "/"
        if not inside:
            raise link_error(source, "is dangling")
        for member in inside:
            add(path + member.removeprefix(target), member, (*links_followed, source))

    for path in paths:
        add(path, path, ())
    return result
