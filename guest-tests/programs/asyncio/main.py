"""Clients and a server that trade JSON over loopback, all in one event loop, for ever."""

from __future__ import annotations

import asyncio
import json
from collections.abc import AsyncIterator


async def messages(reader: asyncio.StreamReader) -> AsyncIterator[list[int]]:
    async for line in reader:
        yield json.loads(line)


async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    async for numbers in messages(reader):
        writer.write(json.dumps(sum(number * number for number in numbers)).encode() + b"\n")
        await writer.drain()
    writer.close()


async def ask(port: int, count: int) -> None:
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    for _ in range(5):
        writer.write(json.dumps(list(range(count))).encode() + b"\n")
        await asyncio.wait_for(reader.readline(), timeout=600)
    writer.close()
    await writer.wait_closed()


async def main() -> None:
    server = await asyncio.start_server(serve, "127.0.0.1")
    port = server.sockets[0].getsockname()[1]
    while True:
        await asyncio.gather(*(ask(port, 50 * client) for client in range(6)))


asyncio.run(main())
