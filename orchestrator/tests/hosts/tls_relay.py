"""Serves a Unix socket on a loopback port, to clients that have a certificate of the folder's authority."""

import asyncio
import ssl
import sys


async def copy(reader, writer):
    while data := await reader.read(1 << 16):
        writer.write(data)
        await writer.drain()
    writer.close()


async def main(port, socket):
    async def relay(from_client, to_client):
        from_server, to_server = await asyncio.open_unix_connection(socket)
        await asyncio.gather(copy(from_client, to_server), copy(from_server, to_client))

    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile="ca.pem")
    tls.verify_mode = ssl.CERT_REQUIRED
    tls.load_cert_chain("cert.pem", "key.pem")
    server = await asyncio.start_server(relay, "127.0.0.1", port, ssl=tls)
    await server.serve_forever()


asyncio.run(main(*sys.argv[1:]))
