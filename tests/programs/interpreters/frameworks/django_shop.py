"""/price/MICROSECONDS sleeps that long, and /stack answers with the stack of that sleep."""
import sys
import time

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse
from django.urls import path


def own_stack():
    frame = sys._getframe(1)
    while frame:
        yield frame.f_code.co_qualname
        frame = frame.f_back


def fetch_price(nap):
    return "\n".join([*own_stack()]) if nap is None else time.sleep(nap / 1e6)


def show(request, nap=None):
    return HttpResponse(fetch_price(nap))


urlpatterns = [path("price/<int:nap>", show), path("stack", show)]
settings.configure(
    ROOT_URLCONF=__name__,
    ALLOWED_HOSTS=["127.0.0.1"],
    SECRET_KEY="unused",
    MIDDLEWARE=["django.middleware.security.SecurityMiddleware", "django.middleware.common.CommonMiddleware"],
)
application = get_wsgi_application()
