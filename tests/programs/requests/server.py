"""server.py STYLE ADDRESS [CERTIFICATE]: answers each line that it gets, in one of many styles.

ADDRESS is a Unix socket's path, "tcp" or "mptcp". It prints "ready" with the address that it listens on.
"""
import asyncio
import itertools
import os
import queue
import resource
import socket
import ssl
import sys
import threading
import time

SLOW = 0.06
style, address = sys.argv[1:3]
is_tcp = address in ("tcp", "mptcp")


def listen(where):
    protocol = socket.IPPROTO_MPTCP if where == "mptcp" else 0
    listener = socket.socket(socket.AF_INET if is_tcp else socket.AF_UNIX, proto=protocol)
    listener.bind(("127.0.0.1", 0) if is_tcp else where)
    listener.listen(64)
    return listener


def start(function, *arguments):
    threading.Thread(target=function, args=arguments, daemon=True).start()


def tell_time(site, began):
    os.write(1, b"site %s %d 1\n" % (site, time.monotonic_ns() - began))


def slow_work():
    began = time.monotonic_ns()
    time.sleep(SLOW)
    tell_time(b"slow_work", began)


def slow(client, _):
    slow_work()
    client.sendall(b"ok\n")


def quick(client, _):
    client.sendall(b"ok\n")


def rare_work():
    time.sleep(2 * SLOW)


def sometimes_slow(client, _, answered=itertools.count(1)):
    time.sleep(SLOW / 10)
    if next(answered) % 100 == 0:
        rare_work()
    client.sendall(b"ok\n")


def long_wait():
    began = time.monotonic_ns()
    time.sleep(5 * SLOW)
    tell_time(b"long_wait", began)


def long_then_many_short(client, _, answered=itertools.count(1)):
    is_slow = next(answered) == 20
    if is_slow:
        long_wait()
    for _ in range(40 if is_slow else 1):
        time.sleep(0.002)
    client.sendall(b"ok\n")


def beside_idle_threads(client, _, answered=itertools.count(1)):
    if next(answered) % 20 == 0:
        long_wait()
    client.sendall(b"ok\n")


def failing(client, _, answered=itertools.count(1)):
    client.sendall(b"HTTP/1.1 %d Status\n" % (503 if next(answered) % 4 == 0 else 200))


def pinger(client):
    while True:
        client.sendall(b"ping\n")
        time.sleep(5 * SLOW)


def heartbeat(client, line):
    if line == b"join\n":
        start(pinger, client)


def hold_sockets(parent):
    resource.setrlimit(resource.RLIMIT_NOFILE, (4096, 4096))
    pairs = [socket.socketpair() for _ in range(2000)]
    for end in itertools.chain(*pairs):
        end.send(b"x")
    parent.send(b"x")
    parent.recv(1)


def fill_table(client, _, children=[]):
    """36,000 sockets, in several processes because of the limit on descriptors."""
    while len(children) < 9:
        own, childs = socket.socketpair()
        if not os.fork():
            own.close()
            hold_sockets(childs)
            os._exit(0)
        children.append(own)
        own.recv(1)
    client.sendall(b"ok\n")


def early(client, _):
    client.sendall(b"o")
    slow_work()
    client.sendall(b"k\n")


def sendfile(client, _):
    slow_work()
    with open(__file__, "rb") as file:
        client.sendfile(file, 0, len(file.readline()))


def stream(client, _):
    while True:
        client.sendall(b"news\n")
        time.sleep(SLOW)


def unanswered(client, _):
    os.close(client.detach())
    threading.Event().wait()


def one_way(_client, _):
    """Takes a moment over each message, and never answers."""
    time.sleep(0.002)


def bound_call(client, port):
    with socket.socket() as upstream:
        upstream.bind(("127.0.0.1", 0))
        upstream.connect(("127.0.0.1", int(port)))
        upstream.sendall(b"go\n")
        upstream.recv(99)
    client.sendall(b"ok\n")


def hang(_client, _):
    stuck_forever()


def call_when_asked_again(client, line):
    if line.startswith(b"again"):
        bound_call(client, line.split()[1])
    client.sendall(b"ok\n")


def stuck_forever():
    threading.Event().wait()


jobs = queue.SimpleQueue()


def hand_off(client, _):
    jobs.put(client)


def worker():
    while True:
        slow(jobs.get(), None)


def housekeeping():
    while True:
        time.sleep(0.3)


def converse(client, handler):
    try:
        if len(sys.argv) > 3:
            client = context.wrap_socket(client, server_side=True)
        for line in client.makefile("rb", buffering=4096):
            handler(client, line)
    except OSError:
        pass


async def long_poll(reader, writer):
    while await reader.readline():
        news = asyncio.Event()
        asyncio.get_running_loop().call_later(5 * SLOW, news.set)
        await news.wait()
        writer.write(b"ok\n")


async def back_off(reader, writer):
    while await reader.readline():
        await asyncio.sleep(5 * SLOW)
        writer.write(b"ok\n")


async def call(port):
    replies, calls = await asyncio.open_connection("127.0.0.1", int(port))
    calls.write(b"go\n")
    reply = await replies.readline()
    calls.close()
    return reply


async def call_upstream(reader, writer):
    while line := await reader.readline():
        writer.write(await call(line))


async def answer_at_once(reader, writer):
    writer.write(await reader.readline())


async def call_many_first(reader, writer):
    peers = [await asyncio.start_server(answer_at_once, "127.0.0.1", 0) for _ in range(70)]
    for peer in peers:
        await call(peer.sockets[0].getsockname()[1])
    await call_upstream(reader, writer)


async def poll_forever(port):
    while True:
        await call(port)


async def poll_in_background(reader, writer):
    poller = asyncio.create_task(poll_forever(line := await reader.readline()))
    while line:
        await asyncio.sleep(SLOW / 4)
        writer.write(b"ok\n")
        line = await reader.readline()
    poller.cancel()


async def parked(_reader, _writer):
    await asyncio.sleep(1000)


async def send_metrics(reader, writer):
    line = await reader.readline()
    _, metrics = await asyncio.open_connection("127.0.0.1", int(line))
    while line:
        metrics.write(b"hits:1\n")
        writer.write(b"ok\n")
        line = await reader.readline()


def blocking_timer():
    slow_work()
    asyncio.get_running_loop().call_later(SLOW / 2, blocking_timer)


async def block_in_timer(reader, writer):
    asyncio.get_running_loop().call_soon(blocking_timer)
    while await reader.readline():
        writer.write(b"ok\n")


async def run_loop(handler):
    await (await asyncio.start_server(handler, sock=listener)).serve_forever()


listener = listen(address)
if len(sys.argv) > 3:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(sys.argv[3])
for _ in range(1000 if style == "beside_idle_threads" else 0):
    start(housekeeping)
print("ready", listener.getsockname()[1] if is_tcp else address, flush=True)

if style == "never_accept":
    stuck_forever()
if style == "one_at_a_time":
    while True:
        with listener.accept()[0] as only_client:
            only_client.recv(99)
            slow(only_client, None)
if asyncio.iscoroutinefunction(globals()[style]):
    asyncio.run(run_loop(globals()[style]))
start(worker)
start(housekeeping)
while True:
    accepted, _ = listener.accept()
    if address == "tcp":
        accepted.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    start(converse, accepted, globals()[style])
