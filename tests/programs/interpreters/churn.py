"""Makes a function, waits in it and frees it, over and over. Odd ones poll, and even ones sleep."""
import itertools
import select
import time

print("ready", flush=True)
for number in itertools.count(100000):
    wait = "select.poll().poll(1)" if number % 2 else "time.sleep(0.001)"
    source = f"def made_{number}(): {wait}\nmade_{number}()"
    names = {"select": select, "time": time}
    exec(compile(source, f"file_{number}.py", "exec"), names)
    names.clear()
