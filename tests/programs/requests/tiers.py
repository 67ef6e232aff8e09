"""Two services in two processes. The front asks the back, which computes. Prints the front's port."""

import os
import socket
import time


def crunch():
    end = time.thread_time() + 0.03
    while time.thread_time() < end:
        sum(range(1000))


def ask_back(back):
    back.sendall(b"question")
    back.recv(100)


def serve(listener, work):
    while True:
        client, _ = listener.accept()
        while client.recv(100):
            work()
            client.sendall(b"answer")
        client.close()


back_listener = socket.create_server(("127.0.0.1", 0))
back_address = back_listener.getsockname()
if not os.fork():
    connection, _ = back_listener.accept()
    while connection.recv(100):
        crunch()
        connection.sendall(b"answer")
    os._exit(0)
back_listener.close()
to_back = socket.create_connection(back_address)
front_listener = socket.create_server(("127.0.0.1", 0))
print("ready", front_listener.getsockname()[1], flush=True)
serve(front_listener, lambda: ask_back(to_back))
