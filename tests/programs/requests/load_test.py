"""load_test.py VERSION: starts that version of a small HTTP service, sends it requests for a moment, and kills it."""
import itertools
import os
import resource
import signal
import socket
import sys
import threading
import time

version = sys.argv[1]
listener = socket.create_server(("127.0.0.1", 0))
address = listener.getsockname()
numbers = itertools.count()


def query():
    time.sleep(0.03 if version in ("build-new", "diluted") else 0.01)


def add_up():
    end = time.thread_time() + (0.024 if version == "computes-more" else 0.008)
    while time.thread_time() < end:
        pass


def answer(request):
    number = next(numbers)
    if b"/health" in request:
        return 200
    if number == 10 and version == "crashes":
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.kill(os.getpid(), signal.SIGSEGV)
    if number >= 10 and version == "hangs":
        threading.Event().wait()
    add_up() if version.startswith("computes") else query()
    return 500 if version == "errors" else 200


def serve(client):
    with client:
        while request := client.recv(999):
            client.sendall(b"HTTP/1.1 %d X\r\nContent-Length: 0\r\n\r\n" % answer(request))


def send_load():
    paths = [b"/page"] + [b"/health"] * (9 if version == "diluted" else 0)
    with socket.create_connection(address, timeout=0.8) as server:
        for path in paths * 25:
            server.sendall(b"GET %s HTTP/1.1\r\n\r\n" % path)
            if not server.recv(999):
                return


pid = os.fork()
while not pid:
    threading.Thread(target=serve, args=(listener.accept()[0],), daemon=True).start()
try:
    time.sleep(0.2) if version == "unused" else send_load()
except OSError:
    pass
os.kill(pid, signal.SIGKILL)
os.waitpid(pid, 0)
