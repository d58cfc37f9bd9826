from contextlib import asynccontextmanager

from common import echo, released, stream
from starlette.applications import Starlette
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response, StreamingResponse
from starlette.routing import Route


@asynccontextmanager
async def lifespan(app):
    yield {"home": "home"}


async def echoed(request):
    query, many = request.query_params.getlist("a"), request.headers.getlist("x-many")
    rest = request.path_params["rest"]
    return JSONResponse(echo(request.method, rest, query, many, request.cookies, await request.body()))


async def upload(request):
    async with request.form() as form:
        return JSONResponse([form["note"], form["file"].filename, form["file"].size])


def cookies(request):
    reply = PlainTextResponse("set", headers={"Vary": "Accept"})
    reply.headers.append("Vary", "Cookie")
    reply.set_cookie("a", "1")
    reply.set_cookie("b", "2")
    return reply


routes = [
    Route("/", lambda request: PlainTextResponse(request.state.home)),
    Route("/echo/{rest:path}", echoed, methods=["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]),
    Route("/upload", upload, methods=["POST"]),
    Route("/cookies", cookies),
    Route("/healthz", lambda request: PlainTextResponse("own"), name="health"),
    Route("/empty", lambda request: Response(status_code=204)),
    Route("/error", lambda request: 1 / 0),
    Route("/stream", lambda request: StreamingResponse(stream())),
    Route("/release", lambda request: PlainTextResponse(released.set() or "released")),
    Route("/redirect", lambda request: RedirectResponse("/healthz", 302)),
    Route("/link", lambda request: PlainTextResponse(str(request.url_for("health")))),
]
app = Starlette(routes=routes, lifespan=lifespan)
