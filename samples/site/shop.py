"""The tutorial's front end. Each page asks stock.py for a price."""

from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def get_price(item: str) -> bytes:
    connection = HTTPConnection("127.0.0.1", 18701)
    connection.request("GET", item)
    return connection.getresponse().read()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        try:
            status, page = 200, b"That costs " + get_price(self.path)
        except OSError:
            status, page = 503, b"The stock service is down"
        self.send_response_only(status)
        self.end_headers()
        self.wfile.write(page + b".\n")


class Server(ThreadingHTTPServer):
    request_queue_size = 128


Server(("127.0.0.1", 18700), Handler).serve_forever()
