"""The cookies of the sign-in button: one for the session, and one for each sign-in that is under way."""

import base64
from datetime import timedelta

from starlette.requests import Request
from starlette.responses import Response

from console_api.auth.code_flow import Attempt

_SESSION = "fission-session"
_ATTEMPT = "fission-sign-in-"
_ATTEMPT_MAX_AGE = timedelta(minutes=30)
_MAX_ATTEMPTS = 3


class SignInCookies:
    """Reads a request's sign-in cookies, and sets them on its response."""

    def __init__(self, request: Request, console_url: str) -> None:
        self._cookies = request.cookies
        self._secure = console_url.lower().startswith("https:")
        # A browser lets no other host of the same domain set a cookie of this name. It needs HTTPS.
        self._prefix = "__Host-" if self._secure else ""

    @property
    def session(self) -> str:
        return self._cookies.get(self._prefix + _SESSION, "")

    def set_session(self, response: Response, cookie: str, max_age: timedelta) -> None:
        self._set(response, _SESSION, cookie, max_age)

    def clear_session(self, response: Response) -> None:
        self._clear(response, _SESSION)

    def add_attempt(self, response: Response, attempt: Attempt) -> None:
        """Keep an attempt beside those of other tabs, but not so many that requests grow too large."""
        # Browsers send the oldest first.
        others = [name.removeprefix(self._prefix) for name in self._cookies if name.startswith(self._prefix + _ATTEMPT)]
        for name in others[: 1 - _MAX_ATTEMPTS]:
            if name.removeprefix(_ATTEMPT).isalnum() and name.isascii():
                self._clear(response, name)
        value = base64.urlsafe_b64encode(attempt.model_dump_json().encode()).decode()
        self._set(response, _ATTEMPT + attempt.state, value, _ATTEMPT_MAX_AGE)

    def find_attempt(self, state: str) -> Attempt | None:
        """The attempt that this browser began with that state, if it began one."""
        try:
            attempt = Attempt.model_validate_json(
                base64.urlsafe_b64decode(self._cookies.get(self._prefix + _ATTEMPT + state, ""))
            )
        except ValueError:
            return None
        return attempt if attempt.state == state else None

    def clear_attempt(self, response: Response, attempt: Attempt) -> None:
        self._clear(response, _ATTEMPT + attempt.state)

    def _clear(self, response: Response, name: str) -> None:
        self._set(response, name, "", timedelta())

    def _set(self, response: Response, name: str, value: str, max_age: timedelta) -> None:
        # Lax, since the browser comes back from the issuer's site.
        seconds = int(max_age.total_seconds())
        response.set_cookie(self._prefix + name, value, seconds, secure=self._secure, httponly=True, samesite="lax")
