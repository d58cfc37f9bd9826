"""Maps a user's groups to the team workspaces that they may open."""

import re

from console_api.auth.settings import TEAM_PLACEHOLDER, SignInSettings
from console_api.shared.errors import ApiError
from console_api.tenants.service import Caller
from console_api.tenants.tenant import Identity, Role, Workspace


class Teams:
    """Reads a team and a role out of each group's name, by the operator's patterns."""

    def __init__(self, settings: SignInSettings) -> None:
        suffixes: list[tuple[str, Role]] = [
            *((suffix, "viewer") for suffix in settings.team_viewer_suffixes),
            *((suffix, "editor") for suffix in (*settings.team_editor_suffixes, "")),
        ]
        self._patterns = [
            (_compile(group + suffix), role) for suffix, role in suffixes for group in settings.team_groups
        ]

    def workspaces_of(self, identity: Identity) -> tuple[Workspace, ...]:
        """The personal workspace, then the teams' by name. A user with both roles in a team is an editor."""
        roles: dict[str, Role] = {}
        for team, role in filter(None, map(self._membership, identity.groups)):
            if roles.get(team) != "editor":
                roles[team] = role
        teams = [
            identity.team_workspace(team, roles[team])
            for team in sorted(roles, key=lambda team: (team.casefold(), team))
        ]
        return (Workspace(identity.namespace), *teams)

    def _membership(self, group: str) -> tuple[str, Role] | None:
        for pattern, role in self._patterns:
            # Keycloak gives a group as a path.
            if group.isprintable() and (match := pattern.fullmatch(group.removeprefix("/"))):
                return match["team"], role
        return None


def choose_workspace(caller: Caller, asked: str) -> Workspace:
    """Find the workspace that a request names, by its namespace or its team. With no name, it is the default one."""
    if not asked:
        return caller.workspaces[0]
    for candidates in (
        [each for each in caller.workspaces if each.namespace == asked],
        [each for each in caller.workspaces if each.team == asked],
        [each for each in caller.workspaces if (each.team or each.namespace).casefold() == asked.casefold()],
    ):
        if len(candidates) == 1:
            return candidates[0]
    if caller.api_token:
        raise ApiError(403, "forbidden", "This API token is for another workspace. Leave X-Workspace out.")
    detail = "You are not a member of that workspace. Ask for a place in its group, and sign in again."
    raise ApiError(403, "forbidden", detail)


def _compile(pattern: str) -> re.Pattern[str]:
    before, _, after = pattern.removeprefix("/").partition(TEAM_PLACEHOLDER)
    return re.compile(f"{re.escape(before)}(?P<team>.+){re.escape(after)}", re.IGNORECASE)
