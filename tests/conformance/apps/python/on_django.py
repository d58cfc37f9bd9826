from common import echo, released, stream
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse, JsonResponse, StreamingHttpResponse
from django.shortcuts import redirect
from django.urls import path, reverse


def echoed(request, rest):
    many = [request.headers.get("X-Many", "")]
    return JsonResponse(echo(request.method, rest, request.GET.getlist("a"), many, request.COOKIES, request.body))


def upload(request):
    return JsonResponse([request.POST["note"], request.FILES["file"].name, request.FILES["file"].size], safe=False)


def cookies(request):
    reply = HttpResponse("set", headers={"Vary": "Accept, Cookie"})
    reply.set_cookie("a", "1")
    reply.set_cookie("b", "2")
    return reply


urlpatterns = [
    path("", lambda request: HttpResponse("home")),
    path("echo/<path:rest>", echoed),
    path("upload", upload),
    path("cookies", cookies),
    path("healthz", lambda request: HttpResponse("own"), name="health"),
    path("empty", lambda request: HttpResponse(status=204)),
    path("error", lambda request: 1 / 0),
    path("stream", lambda request: StreamingHttpResponse(stream())),
    path("release", lambda request: HttpResponse(released.set() or "released")),
    path("redirect", lambda request: redirect("/healthz")),
    path("link", lambda request: HttpResponse(request.build_absolute_uri(reverse("health")))),
]
settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"], DATA_UPLOAD_MAX_MEMORY_SIZE=None)
application = get_wsgi_application()

if __name__ == "__main__":
    from django.core.management import execute_from_command_line

    execute_from_command_line()
