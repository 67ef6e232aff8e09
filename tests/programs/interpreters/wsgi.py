"""An application whose one page sleeps."""
import time


def fetch_price():
    time.sleep(0.05)


def application(environ, start_response):
    fetch_price()
    start_response("200 OK", [])
    return [b"ok"]
