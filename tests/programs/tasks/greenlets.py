"""greenlets.py MODE [IDLE_TASKS]: see README.md."""
import sys

import gevent
import gevent.lock
import gevent.pywsgi
import gevent.queue

lock = gevent.lock.Semaphore()


def nap():
    gevent.sleep(3600)


def hold():
    with lock:
        nap()


def reserve():
    with lock:
        pass


def through_native_code():
    sorted([1, 2], key=consume)


def consume(_):
    gevent.queue.Queue().get()


def own_frames(frame):
    outer = own_frames(frame.f_back) if frame.f_back else []
    return outer + [f"{frame.f_code.co_name}:{frame.f_lineno}"] * (frame.f_code.co_filename == __file__)


def inner_a():
    gevent.sleep(0.002)


def inner_b():
    gevent.sleep(0.002)


def outer_a():
    inner_a()


def outer_b():
    inner_b()


def worker():
    while True:
        outer_a()
        outer_b()


def write_through():
    gevent.sleep(0.01)


def update_cart():
    with lock:
        write_through()


def application(_, start_response):
    update_cart()
    start_response("200 OK", [("Content-Length", "0")])
    return []


def main(mode, idle_tasks=0):
    server = gevent.pywsgi.WSGIServer(("127.0.0.1", 0), application, log=None)
    server.start()
    jobs = {"parked": [hold, reserve, through_native_code], "churn": [worker] * 50}.get(mode, [])
    started = [gevent.spawn(job) for job in jobs + [nap] * int(idle_tasks)]
    gevent.sleep(0.05)
    for each in started if mode == "parked" else []:
        print("stack", ";".join(own_frames(each.gr_frame)))
    print("ready", server.server_port, flush=True)
    server.serve_forever()


main(*sys.argv[1:])
