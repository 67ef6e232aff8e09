"""multiplexed.py GRPC-PORT WEBSOCKET-PORT: both echo "TEXT MILLISECONDS" after that delay."""
import asyncio
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import websockets


def call(message, _context):
    time.sleep(int(message.split()[1]) / 1000)
    return message


async def converse(socket):
    async for message in socket:
        await asyncio.sleep(int(message.split()[1]) / 1000)
        await socket.send(message)


async def main():
    methods = {"Call": grpc.unary_unary_rpc_method_handler(call)}
    server = grpc.server(ThreadPoolExecutor(4), [grpc.method_handlers_generic_handler("Echo", methods)])
    server.add_insecure_port(f"127.0.0.1:{sys.argv[1]}")
    server.start()
    async with websockets.serve(converse, "127.0.0.1", int(sys.argv[2]), ping_interval=0.1):
        print("ready", flush=True)
        await asyncio.Future()


asyncio.run(main())
