"""Airflow tells anyone its version and its API's schema. The workspace's own asks for a login."""

import re
from typing import TYPE_CHECKING

from airflow.plugins_manager import AirflowPlugin

if TYPE_CHECKING:
    from starlette.types import ASGIApp, Receive, Scope, Send

_OPEN_BY_DEFAULT = re.compile(r"/api/v2/version/?|(/auth|/execution)?/(docs|redoc|openapi\.json)")


class RequireLogin:
    def __init__(self, app: "ASGIApp") -> None:
        self._app = app

    async def __call__(self, scope: "Scope", receive: "Receive", send: "Send") -> None:
        from starlette.responses import JSONResponse

        app = self._app
        if _OPEN_BY_DEFAULT.fullmatch(scope.get("path", "")) and not await _is_logged_in(scope):
            app = JSONResponse({"detail": "Not authenticated"}, status_code=401)
        await app(scope, receive, send)


async def _is_logged_in(scope: "Scope") -> bool:
    from airflow.api_fastapi.core_api.security import get_token_cookie, resolve_user_from_token
    from fastapi import HTTPException, Request

    request = Request(scope)
    bearer = request.headers.get("Authorization", "").partition(" ")[2]
    try:
        await resolve_user_from_token(bearer or get_token_cookie(request))
    except HTTPException:
        return False
    return True


class LoginPlugin(AirflowPlugin):
    name = "daybook_login"
    fastapi_root_middlewares = [{"name": "login", "middleware": RequireLogin}]  # noqa: RUF012
