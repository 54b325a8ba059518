"""TLS with client certificates, and SASL PLAIN, in front of the mock broker, which has neither."""

import asyncio
import ssl
import struct
import subprocess
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

SASL_HANDSHAKE, API_VERSIONS, SASL_AUTHENTICATE, AUTHENTICATION_FAILED = 17, 18, 36, 58


def certificate(name):
    """Self-signed, for 127.0.0.1."""
    paths = Path(f"{name}.pem").absolute(), Path(f"{name}.key").absolute()
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -addext subjectAltName=IP:127.0.0.1"
    files = "-subj", f"/CN={name}", "-out", paths[0], "-keyout", paths[1]
    subprocess.run([*request.split(), *files], check=True, capture_output=True)
    return paths


async def _read(reader):
    return await reader.readexactly(int.from_bytes(await reader.readexactly(4)))


def _write(writer, frame):
    writer.write(len(frame).to_bytes(4) + frame)


async def _guard(reader, writer, replies, upstream, login):
    """One request at a time, as Kafka itself serves a connection."""
    known = False
    while True:
        request = await _read(reader)
        kind, version = struct.unpack(">hh", request[:4])
        if kind == SASL_HANDSHAKE:
            body = struct.pack(">hih", 0, 1, 5) + b"PLAIN"
        elif kind == SASL_AUTHENTICATE:
            known = request.endswith(login)
            body = struct.pack(">hhi", 0 if known else AUTHENTICATION_FAILED, -1, 0) + bytes(8 * version)
        elif known or kind == API_VERSIONS:
            _write(upstream, request)
            body = (await _read(replies))[4:]
        else:
            return
        if kind == API_VERSIONS:
            offered = struct.pack(">i6h", int.from_bytes(body[2:6]) + 2, SASL_HANDSHAKE, 0, 1, SASL_AUTHENTICATE, 0, 1)
            body = body[:2] + offered + body[6:]
        _write(writer, request[4:8] + body)


@contextmanager
def gateway(broker, server_files, client_certificate, username, password):
    """Gives its address."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=client_certificate)
    context.load_cert_chain(*server_files)
    context.verify_mode = ssl.CERT_REQUIRED

    async def serve(reader, writer):
        replies, upstream = await asyncio.open_connection(*broker.servers.split(":"))
        with suppress(asyncio.IncompleteReadError, OSError):
            await _guard(reader, writer, replies, upstream, f"\0{username}\0{password}".encode())
        upstream.close(), writer.close()

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(asyncio.start_server(serve, "127.0.0.1", 0, ssl=context))
    (thread := threading.Thread(target=loop.run_forever)).start()
    broker.advertise(port := server.sockets[0].getsockname()[1])
    try:
        yield f"127.0.0.1:{port}"
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        server.close()
