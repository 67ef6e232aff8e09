"""Puts jobs into beanstalkd, one after another, for 30 s."""
import socket
import time

server = socket.create_connection(("127.0.0.1", 18080))
end = time.monotonic() + 30
while time.monotonic() < end:
    server.send(b"put 0 0 60 5\r\nhello\r\n")
    assert server.recv(99).startswith(b"INSERTED")
