"""bad_link.py NAMESPACE-PID DELAY-MS LOSS

Joins this network namespace, as 10.7.0.1, to another, as 10.7.0.2. It stands in for netem, which
not every kernel has.
"""
import collections
import fcntl
import os
import random
import select
import struct
import subprocess
import sys
import time

TUNSETIFF, TUN_WITHOUT_HEADER = 0x400454CA, 0x1001


def make_device(name):
    device = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(device, TUNSETIFF, struct.pack("16sH22x", name, TUN_WITHOUT_HEADER))
    return device


pid, delay, loss = sys.argv[1], float(sys.argv[2]) / 1000, float(sys.argv[3])
near, far = make_device(b"near"), make_device(b"far")
subprocess.run(
    f"""ip link set far netns {pid} && ip address add 10.7.0.1/24 dev near && ip link set near up &&
    nsenter -t {pid} -n sh -c 'ip address add 10.7.0.2/24 dev far && ip link set far up'""",
    shell=True,
    check=True,
)
print("ready", flush=True)
random.seed(1)
on_the_way = collections.deque()
while True:
    timeout = max(on_the_way[0][0] - time.monotonic(), 0) if on_the_way else None
    for device in select.select([near, far], [], [], timeout)[0]:
        packet = os.read(device, 65536)
        if random.random() >= loss:
            on_the_way.append((time.monotonic() + delay, far if device == near else near, packet))
    while on_the_way and on_the_way[0][0] <= time.monotonic():
        os.write(*on_the_way.popleft()[1:])
