"""clients.py FOLDER CLIENT=PORT...: real clients, which time their own requests.

Pools connect at the start. After a line of input, the clients run one by one, and their latencies
are printed as JSON, in nanoseconds. FOLDER has the certificate.
"""
import asyncio
import http.client
import json
import os
import socket
import ssl
import subprocess
import sys
import time

import grpc
import psycopg2
import pymysql
import redis
import websockets

HOST = "127.0.0.1"
CANARY = os.environ["CANARY"]
CERTIFICATE = f"{sys.argv[1]}/certificate.pem"
DELAYS_MS = [100, 100, 200, 100, 100]


def timed(request):
    latencies = []
    for delay in DELAYS_MS:
        began = time.monotonic_ns()
        request(delay)
        latencies.append(time.monotonic_ns() - began)
    return latencies


def get(connection, delay, query=""):
    connection.request("GET", f"/{CANARY}?ms={delay}{query}")
    answer = connection.getresponse()
    assert answer.status == 200 and CANARY.encode() in answer.read(), answer.status


def keep_alive(port, query=""):
    connection = http.client.HTTPConnection(HOST, port)
    return lambda: timed(lambda delay: get(connection, delay, query))


def chunked(port):
    return keep_alive(port, "&chunked")


def curl(port, *options, scheme="http"):
    def run():
        urls = [f"{scheme}://{HOST}:{port}/{CANARY}?ms={delay}" for delay in DELAYS_MS]
        command = ["curl", "-sSfk", "--noproxy", "*", "-w", "%{stderr}%{time_total}\n", *options, *urls]
        printed = subprocess.run(command, capture_output=True, check=True).stderr
        return [float(seconds) * 1e9 for seconds in printed.split()]

    return run


def closing(port):
    return curl(port, "-H", "Connection: close")


def continued(port):
    return curl(port, "-H", "Expect: 100-continue", "--data-binary", CANARY * 200)


def spliced(port):
    return curl(port)


def http2(port):
    return curl(port, "--http2", "--parallel", "--no-progress-meter", scheme="https")


def large(port):
    def download(delay):
        with socket.socket() as connection:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)
            connection.connect((HOST, port))
            connection.sendall(f"GET /{CANARY} HTTP/1.0\r\n\r\n".encode())
            while connection.recv(65536, socket.MSG_WAITALL):
                time.sleep(delay / 1000 / 128)

    return lambda: timed(download)


def tls(port, version, resumes=False, is_mutual=False):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.minimum_version = context.maximum_version = version
    if is_mutual:
        context.load_cert_chain(CERTIFICATE)
    session = None

    def request(delay):
        nonlocal session
        connection = http.client.HTTPConnection(HOST, port)
        connection.connect()
        with context.wrap_socket(connection.sock, session=session) as connection.sock:
            assert connection.sock.session_reused == bool(session)
            get(connection, delay)
            session = connection.sock.session if resumes else None

    request(0)
    return lambda: timed(request)


for digits, number in (("12", ssl.TLSVersion.TLSv1_2), ("13", ssl.TLSVersion.TLSv1_3)):
    for kind, choice in (("full", {}), ("resumed", {"resumes": True}), ("mutual", {"is_mutual": True})):
        globals()[f"tls{digits}_{kind}"] = lambda port, v=number, c=choice: tls(port, v, **c)


def grpc_calls(port):
    channel = grpc.insecure_channel(f"{HOST}:{port}", [("grpc.enable_http_proxy", 0)])
    call = channel.unary_unary("/Echo/Call")
    call(b"first 0")
    return lambda: timed(lambda delay: call(f"{CANARY} {delay}".encode()))


def websocket(port):
    async def connect():
        return await websockets.connect(f"ws://{HOST}:{port}/{CANARY}", compression=None)

    def run():
        wait_for = asyncio.new_event_loop().run_until_complete
        connection = wait_for(connect())
        latencies = timed(lambda delay: wait_for(connection.send(f"{CANARY} {delay}")) or wait_for(connection.recv()))
        wait_for(connection.close())
        return latencies

    return run


def events(port):
    def run():
        connection = http.client.HTTPConnection(HOST, port)
        connection.request("GET", f"/{CANARY}?ms=50&events")
        with connection.getresponse() as answer:
            for _ in range(16):
                answer.readline()
        time.sleep(0.02)
        connection.close()
        return []

    return run


def redis_commands(port):
    client = redis.Redis(HOST, port)
    client.ping()
    return lambda: timed(lambda delay: client.execute_command("DEBUG", "SLEEP", delay / 1000))


def redis_pipeline(port):
    client = redis.Redis(HOST, port)
    client.ping()

    def batch(_delay):
        pipeline = client.pipeline(transaction=False)
        for _ in range(8):
            pipeline.echo(CANARY)
        pipeline.execute()

    return lambda: timed(batch) * 8


def postgresql(port):
    connection = psycopg2.connect(host=HOST, port=port, user="tester", dbname="postgres")
    connection.autocommit = True
    cursor = connection.cursor()
    return lambda: timed(lambda delay: cursor.execute(f"select '{CANARY}', pg_sleep({delay / 1000})"))


def mariadb(port):
    cursor = pymysql.connect(host=HOST, port=port).cursor()
    return lambda: timed(lambda delay: cursor.execute(f"select '{CANARY}', sleep({delay / 1000})"))


ports = dict(argument.split("=") for argument in sys.argv[2:])
fastcgi = keep_alive
clients = {name: globals()[name](int(port)) for name, port in ports.items()}
print("ready", flush=True)
sys.stdin.readline()
print(json.dumps({name: run() for name, run in clients.items()}), flush=True)
sys.stdin.readline()
