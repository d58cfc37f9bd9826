"""Words the warning that a new route and another function's match the same calls, and says which one answers."""

from console_api.gateway.router_order import Rank, rank, shared_paths
from console_api.gateway.trigger_route import Route

_MOST_NAMED = 5


def describe(route: Route) -> str:
    return f"{route.route} (and all below it)" if route.is_prefix and not route.has_optional_slash else route.route


def overlap_warnings(route: Route, others: list[Route], *, router_has_order: bool) -> list[str]:
    """One warning for each of `others` that overlaps the route. Those that take calls from it come first."""
    overlaps = []
    for other in others:
        methods = [method for method in route.methods if method in other.methods]
        is_rival = methods and other.function != route.function and other.host == route.host
        if is_rival and (paths := shared_paths(route, other)):
            outcomes: dict[Route | None, str] = {}
            for path in paths:
                winner, reason = _outcome(route, other, path, router_has_order)
                who = f"Of the two, {winner.function} answers" if winner else "Either may answer"
                outcomes.setdefault(winner, f"Both match {', '.join(methods)} {path}. {who}, because {reason}.")
            opening = f"The route {describe(route)} overlaps {describe(other)} of the function {other.function}."
            step = (
                "" if list(outcomes) == [route] else " To change that, give one of them another route or other methods."
            )
            overlaps.append((not step, f"{opening} {' '.join(outcomes.values())}{step}"))
    warnings = [text for _, text in sorted(overlaps, key=lambda overlap: overlap[0])]
    if len(warnings) > _MOST_NAMED + 1:
        warnings[_MOST_NAMED:] = [f"It also overlaps {len(warnings) - _MOST_NAMED} more routes."]
    return warnings


def _outcome(route: Route, other: Route, path: str, router_has_order: bool) -> tuple[Route | None, str]:
    if route.is_qualified != other.is_qualified:  # The previous console's routes meet ours only at the gateway.
        first, second = sorted((route, other), key=lambda each: each.precedence)
        is_tie = first.precedence[:-1] == second.precedence[:-1]
        return first, "its route is older" if is_tie else "its route is more specific"
    if not router_has_order:
        return None, "this cluster's Fission has no order for routes, and the one that does can change at any time"
    ranks = {each: found for each in (route, other) if (found := rank(each, path))}
    first, second = sorted(ranks, key=ranks.__getitem__)
    return first, _reason(ranks[first], ranks[second])


def _reason(first: Rank, second: Rank) -> str:
    if first.is_prefix != second.is_prefix:
        return "a whole path comes before a prefix"
    if first.negated_length != second.negated_length:
        return "its prefix is longer"
    if first.created_at != second.created_at:
        return "it was made first"
    return "they were made in the same second, and its name comes first"
