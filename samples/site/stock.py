"""The tutorial's back end. It answers from a table, which a thread keeps up to date."""

import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

prices: dict[str, int] = {}
prices_lock = threading.Lock()


def download_prices() -> dict[str, int]:
    time.sleep(0.4)  # A slow supplier.
    return {"/tea": 4, "/coffee": 5}


def refresh_prices() -> None:
    while True:
        with prices_lock:
            prices.update(download_prices())
        time.sleep(0.1)


def look_up(item: str) -> int:
    with prices_lock:
        return prices.get(item, 0)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        price = look_up(self.path)
        self.send_response_only(200)
        self.end_headers()
        self.wfile.write(b"%d" % price)


class Server(ThreadingHTTPServer):
    request_queue_size = 128


threading.Thread(target=refresh_prices, daemon=True).start()
Server(("127.0.0.1", 18701), Handler).serve_forever()
