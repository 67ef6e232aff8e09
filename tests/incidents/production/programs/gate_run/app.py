"""A price from the gateway, a report that computes in proportion to DELAY_MS, and a health check."""
import os
import urllib.request

from flask import Flask

app = Flask(__name__)
ROWS = int(os.environ["DELAY_MS"]) * 5000


def fetch_price():
    with urllib.request.urlopen("http://127.0.0.1:18081/price") as reply:
        return reply.read()


def add_up():
    return sum(row * row % 7 for row in range(ROWS))


@app.get("/price")
def price():
    return fetch_price()


@app.get("/report")
def report():
    return str(add_up())


@app.get("/health")
def health():
    return "ok"
