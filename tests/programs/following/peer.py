"""Both sides of a call. A request is one letter, which tells the server what to do.

peer.py serve ADDRESS
peer.py call ADDRESS LETTER [COUNT [CLIENTS]]   on one connection each
peer.py dial ADDRESS LETTER COUNT               on a new connection each time, once stdin closes
peer.py lock FILE
"""
import fcntl
import socket
import struct
import sys
import threading
import time


def nap(connection):
    time.sleep(0.02)


def nap_for_others(connection):
    time.sleep(0.05)


def hang(connection):
    print("hanging", flush=True)
    time.sleep(600)


def write_twice(connection):
    connection.sendall(b"-")


WORK = {b"n": nap, b"o": nap_for_others, b"h": hang, b"w": write_twice, b"q": lambda _: None}


def answer(connection):
    with connection:
        try:
            while letter := connection.recv(1):
                WORK[letter](connection)
                connection.sendall(b".")
        except ConnectionError:
            pass


def socket_for(address):
    if address.startswith("/"):
        return socket.socket(socket.AF_UNIX), address
    host, port = address.split(":")
    return socket.socket(), (host, int(port))


def serve(address):
    listener, where = socket_for(address)
    listener.bind(where)
    listener.listen(128)
    name = listener.getsockname()
    print("ready", name if isinstance(name, str) else "%s:%d" % name, flush=True)

    def work():
        while True:
            answer(listener.accept()[0])

    for _ in range(8):
        threading.Thread(target=work).start()


def ask_peer(connection, letter):
    connection.sendall(letter.encode())
    while connection.recv(1) == b"-":
        pass


def call(address, letter, count="1000000", clients="1"):
    def work():
        connection, where = socket_for(address)
        connection.connect(where)
        for _ in range(int(count)):
            ask_peer(connection, letter)

    for _ in range(int(clients) - 1):
        threading.Thread(target=work).start()
    print("ready", flush=True)
    work()


def dial(address, letter, count):
    def once(letter):
        connection, where = socket_for(address)
        # A reset frees the port at once.
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        with connection:
            connection.connect(where)
            ask_peer(connection, letter)

    sys.stdin.read()
    for _ in range(int(count)):
        once(letter)


def take_lock(file):
    fcntl.flock(file, fcntl.LOCK_EX)


def keep_lock():
    time.sleep(600)


def lock(name):
    with open(name, "w") as file:
        print("ready", flush=True)
        take_lock(file)
        print("locked", flush=True)
        keep_lock()


globals()[sys.argv[1]](*sys.argv[2:])
