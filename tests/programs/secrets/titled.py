"""titled.py spin | serve SOCKET: a neighbour that has put a secret into its name."""
import socket
import sys
import time

with open("/proc/self/comm", "w") as name:
    name.write("pw=hunter2")
if sys.argv[1] == "serve":
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(sys.argv[2])
    listener.listen()
print("ready", flush=True)
while sys.argv[1] == "spin":
    pass
while True:
    with listener.accept()[0] as client:
        while client.recv(99):
            time.sleep(0.02)
            client.send(b"ok")
