"""A thread in each kind of wait. Its function is named after the reason."""
import concurrent.futures
import queue
import threading
import time

held = [threading.Lock(), threading.RLock()]
for lock in held:
    lock.acquire()


def lock_plain():
    with held[0]:
        pass


def lock_reentrant():
    held[1].acquire(timeout=600)


def condition_queue():
    queue.Queue().get()


def condition_simple_queue():
    queue.SimpleQueue().get()


def condition_event():
    threading.Event().wait()


def condition_future():
    concurrent.futures.Future().result()


def child_join():
    threading.main_thread().join()


def sleep_holding_a_lock():
    with threading.Lock():
        time.sleep(600)


def gil_spin():
    while True:
        pass


for name, function in list(globals().items()):
    if name.startswith(("lock_", "condition_", "child_", "sleep_", "gil_")):
        threading.Thread(target=function).start()
threading.Thread(target=gil_spin).start()
time.sleep(0.2)
print("ready", flush=True)
time.sleep(600)
