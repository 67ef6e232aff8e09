"""frameworks.py fastapi | aiohttp | django: the mode `serve` of README.md, with a middleware and helper tasks."""
import asyncio
import socket
import sys

locks = []
listener = socket.create_server(("127.0.0.1", 0))


async def write_through():
    await asyncio.sleep(0.01)


async def update_cart():
    locks[:] = locks or [asyncio.Lock()]
    async with locks[0]:
        await write_through()


async def load_price():
    await asyncio.sleep(0.005)


async def check_out():
    await asyncio.gather(load_price(), load_price(), load_price())
    await update_cart()


def serve_asgi(application):
    import uvicorn

    config = uvicorn.Config(application, log_level="error", lifespan="off")
    say_ready()
    uvicorn.Server(config).run([listener])


def say_ready():
    print("ready", listener.getsockname()[1], flush=True)


def with_fastapi():
    import fastapi

    application = fastapi.FastAPI()

    @application.middleware("http")
    async def pass_on(request, call_next):
        return await call_next(request)

    application.get("/")(check_out)
    serve_asgi(application)


def with_aiohttp():
    from aiohttp import web

    async def page(_):
        await check_out()
        return web.Response()

    application = web.Application()
    application.router.add_get("/", page)
    say_ready()
    web.run_app(application, sock=listener, print=None)


def with_django():
    from django import conf, http, urls
    from django.core import asgi

    async def page(_):
        await check_out()
        return http.HttpResponse(headers={"Content-Length": "0"})

    global urlpatterns
    urlpatterns = [urls.path("", page)]
    conf.settings.configure(ROOT_URLCONF=__name__, SECRET_KEY="x", ALLOWED_HOSTS=["*"])
    serve_asgi(asgi.get_asgi_application())


globals()["with_" + sys.argv[1]]()
