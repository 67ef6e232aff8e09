"""Like ping_pong.c: plays for the milliseconds on each line of input, and prints ns per switch."""
import os
import sys
import threading
import time

DEPTH = 20
there, back = os.pipe(), os.pipe()


def echo():
    while True:
        os.write(back[1], os.read(there[0], 1))


def serve():
    for line in sys.stdin:
        began, switches = time.monotonic_ns(), 0
        while time.monotonic_ns() - began < int(line) * 1e6:
            os.write(there[1], b"x")
            os.read(back[0], 1)
            switches += 2
        print(f"{(time.monotonic_ns() - began) / switches:.1f}", flush=True)


def descend(depth, play):
    return descend(depth - 1, play) if depth else play()


os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
threading.Thread(target=descend, args=[DEPTH, echo], daemon=True).start()
print("ready", flush=True)
descend(DEPTH, serve)
