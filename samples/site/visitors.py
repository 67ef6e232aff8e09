"""The tutorial's load: 30 requests a second, however long each takes."""

import contextlib
import threading
import time
from http.client import HTTPConnection


def visit() -> None:
    with contextlib.suppress(OSError):
        connection = HTTPConnection("127.0.0.1", 18700)
        connection.request("GET", "/tea")
        connection.getresponse().read()


while True:
    threading.Thread(target=visit, daemon=True).start()
    time.sleep(1 / 30)
