"""journal.py SECONDS [stuck]: a slow synchronous write among idle threads."""
import asyncio
import os
import queue
import sys
import tempfile
import threading
import time


def write_journal(file):
    file.write(b"x" * 65536)
    os.fsync(file.fileno())


def entries(file):
    while time.monotonic() < END:
        yield write_journal(file)


async def handle_order(file):
    for _ in entries(file):
        await asyncio.sleep(0.002)


def idle(work):
    work.get()


def wait_für_größe(lock):
    lock.acquire()


END = time.monotonic() + float(sys.argv[1])
for _ in range(8):
    threading.Thread(target=idle, args=[queue.Queue()], daemon=True).start()
print("ready", flush=True)
if sys.argv[2:] == ["stuck"]:
    held = threading.Lock()
    held.acquire()
    wait_für_größe(held)
else:
    with tempfile.TemporaryFile(dir="/var/tmp", buffering=0) as journal:
        asyncio.run(handle_order(journal))
