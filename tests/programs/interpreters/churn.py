"""Makes a function, waits in it and frees it, over and over. Odd ones poll, and even ones sleep."""
import ctypes
import itertools
import select

libc = ctypes.CDLL(None)
print("ready", flush=True)
for number in itertools.count(100000):
    wait = "select.poll().poll(1)" if number % 2 else "libc.usleep(1000)"
    source = f"def made_{number}(): {wait}\nmade_{number}()"
    names = {"select": select, "libc": libc}
    exec(compile(source, f"file_{number}.py", "exec"), names)
    names.clear()
