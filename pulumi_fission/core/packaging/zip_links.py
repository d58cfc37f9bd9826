"""Links in a zip, which Fission refuses, become copies of what they lead to."""

from bisect import bisect_left
from collections.abc import Callable

from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.packaging.file import File, check_path, shown

_MAX_HOPS = 16
_MAX_TARGET_NAMES = 64


def follow_links(
    files: dict[str, File], links: dict[str, str], check_limits: Callable[[int, int], None]
) -> dict[str, File]:
    """`files` has an entry for each link too. `check_limits` is told the count and size as the copies add up."""
    paths = sorted(files)
    targets: dict[str, str] = {}
    result: dict[str, File] = {}
    count = size = 0

    def fault(link: str, problem: str) -> InvalidInput:
        return InvalidInput(
            f"The zip's link {shown(link)} (to {shown(links[link])}) {problem}. Put a real file in its place."
        )

    def resolve(link: str, hops: int = 0) -> str:
        if link in targets:
            return targets[link]
        if hops > _MAX_HOPS or links[link].count("/") > _MAX_TARGET_NAMES:
            raise fault(link, "is part of a cycle")
        if links[link].startswith("/"):
            raise fault(link, "leads outside the zip")
        place = link.rpartition("/")[0]
        for name in links[link].split("/"):
            if name == "..":
                if not place:
                    raise fault(link, "leads outside the zip")
                place = place.rpartition("/")[0]
            elif name not in ("", "."):
                place = f"{place}/{name}" if place else name
                if place in links:
                    place = resolve(place, hops + 1)
        targets[link] = place
        return place

    def add(path: str, source: str, through: tuple[str, ...]) -> None:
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
            add(path, target, through)
            return
        if not target or source.startswith(target + "/") or source in through or len(through) > _MAX_HOPS:
            raise fault(source, "is part of a cycle")
        inside = paths[bisect_left(paths, target + "/") : bisect_left(paths, target + "0")]  # "0" follows "/"
        if not inside:
            raise fault(source, "is dangling")
        for member in inside:
            add(path + member.removeprefix(target), member, (*through, source))

    for path in paths:
        add(path, path, ())
    return result
