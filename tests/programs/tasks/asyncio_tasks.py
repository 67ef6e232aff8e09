"""asyncio_tasks.py MODE [IDLE_TASKS]: see README.md. UVLOOP=1 runs it on that loop."""
import asyncio
import contextlib
import os
import sys

FOREVER = 3600
kept = []


def start(coroutine):
    kept.append(asyncio.ensure_future(coroutine))
    return kept[-1]


async def nap():
    await asyncio.sleep(FOREVER)


@contextlib.asynccontextmanager
async def locked(lock):
    async with lock:
        yield


async def hold(lock):
    async with locked(lock):
        await nap()


async def reserve(lock):
    async with lock:
        pass


class Shop:
    async def throttle(self):
        await asyncio.Semaphore(0).acquire()


async def produce():
    await nap()
    yield


async def through_generator():
    async for _ in produce():
        pass


async def through_task():
    await start(nap())


async def through_gather():
    await asyncio.gather(nap(), asyncio.Queue().get())


async def with_timeout():
    await asyncio.wait_for(nap(), FOREVER)


def own_frames(task):
    awaited = task.get_coro()
    while frame := getattr(awaited, "cr_frame", None):
        if frame.f_code.co_filename == __file__:
            yield f"{frame.f_code.co_name}:{frame.f_lineno}"
        awaited = awaited.cr_await


async def park():
    lock = asyncio.Lock()
    for each in hold(lock), reserve(lock), Shop().throttle(), through_generator():
        start(each)
    for each in through_task(), through_gather(), with_timeout():
        start(each)
    await asyncio.sleep(0.05)
    for task in asyncio.all_tasks() - {asyncio.current_task()}:
        if frames := ";".join(own_frames(task)):
            print("stack", frames)


async def inner_a():
    await asyncio.sleep(0.002)


async def inner_b():
    await asyncio.sleep(0.002)


async def outer_a():
    await inner_a()


async def outer_b():
    await inner_b()


async def worker():
    while True:
        await asyncio.ensure_future(outer_a())
        await outer_b()


async def write_through():
    await asyncio.sleep(0.01)


async def update_cart(lock):
    async with lock:
        await write_through()


async def converse(reader, writer):
    with contextlib.suppress(OSError, EOFError):
        while await reader.readuntil(b"\r\n\r\n"):
            await update_cart(main.lock)
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")


async def main(mode, idle_tasks=0):
    main.lock = asyncio.Lock()
    server = await asyncio.start_server(converse, "127.0.0.1", 0)
    for _ in range(int(idle_tasks)):
        start(nap())
    for _ in range(50 * (mode == "churn")):
        start(worker())
    if mode == "parked":
        await park()
    print("ready", server.sockets[0].getsockname()[1], flush=True)
    await asyncio.sleep(FOREVER)


if os.environ.get("UVLOOP"):
    import uvloop

    asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())
asyncio.run(main(*sys.argv[1:]))
