"""client.py ADDRESS CLIENTS REQUESTS [OPTION...]: prints the count and the mean latency that it saw.

Options: tls, tls1.2, reconnect (for each request), pipeline (three at once), silent (expect no
answer), pause (between requests), stay (connected at the end), give_up=SECONDS, pong (to each
answer), again=TEXT (ask once more at the end), and line=TEXT.
"""
import socket
import ssl
import sys
import threading
import time

address, clients, requests = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
options = dict(option.partition("=")[::2] for option in sys.argv[4:])
batch = 3 if "pipeline" in options else 1
latencies = []

context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
if "tls1.2" in options:
    context.maximum_version = ssl.TLSVersion.TLSv1_2


def connect():
    if address.isdigit():
        server = socket.create_connection(("127.0.0.1", int(address)))
        server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    else:
        server = socket.socket(socket.AF_UNIX)
        server.connect(address)
    if "tls" in options or "tls1.2" in options:
        server = context.wrap_socket(server)
    return server, server.makefile("rb")


def client():
    server = None
    for _ in range(requests):
        began = time.monotonic()
        if not server or "reconnect" in options:
            server, answers = connect()
        server.sendall(f"{options.get('line', 'go' * 100)}\n".encode() * batch)
        for _ in range(0 if "silent" in options else batch):
            answers.readline()
        if "give_up" in options:
            time.sleep(float(options["give_up"]))
            server.shutdown(socket.SHUT_RDWR)
        latencies.append(time.monotonic() - began)
        if "reconnect" in options:
            answers.close()
            server.close()
        if "pause" in options:
            time.sleep(0.02)
    for _ in range(5 if "pong" in options else 0):
        time.sleep(0.005)  # a network's round trip
        server.sendall(b"pong\n")
        answers.readline()
    if "again" in options:
        time.sleep(0.1)
        server.sendall(f"again {options['again']}\n".encode())
    if "stay" in options:
        print("ready", flush=True)
        while answers.readline():
            pass


threads = [threading.Thread(target=client) for _ in range(clients)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
print(len(latencies), 1e9 * sum(latencies) / len(latencies))
