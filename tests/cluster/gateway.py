"""TLS with client certificates, and SASL PLAIN, in front of the mock broker, which has neither."""

import ssl
import struct
import subprocess
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from tests.cluster.relay import read, relaying, write

SASL_HANDSHAKE, API_VERSIONS, SASL_AUTHENTICATE, AUTHENTICATION_FAILED = 17, 18, 36, 58


def certificate(name):
    """Self-signed, for 127.0.0.1."""
    paths = Path(f"{name}.pem").absolute(), Path(f"{name}.key").absolute()
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -addext subjectAltName=IP:127.0.0.1"
    files = "-subj", f"/CN={name}", "-out", paths[0], "-keyout", paths[1]
    subprocess.run([*request.split(), *files], check=True, capture_output=True)
    return paths


async def _guard(reader, writer, replies, upstream, login):
    """One request at a time, as Kafka itself serves a connection."""
    known = False
    while True:
        request = await read(reader)
        kind, version = struct.unpack(">hh", request[:4])
        if kind == SASL_HANDSHAKE:
            body = struct.pack(">hih", 0, 1, 5) + b"PLAIN"
        elif kind == SASL_AUTHENTICATE:
            known = request.endswith(login)
            body = struct.pack(">hhi", 0 if known else AUTHENTICATION_FAILED, -1, 0) + bytes(8 * version)
        elif known or kind == API_VERSIONS:
            write(upstream, request)
            body = (await read(replies))[4:]
        else:
            return
        if kind == API_VERSIONS:
            offered = struct.pack(">i6h", int.from_bytes(body[2:6]) + 2, SASL_HANDSHAKE, 0, 1, SASL_AUTHENTICATE, 0, 1)
            body = body[:2] + offered + body[6:]
        write(writer, request[4:8] + body)


@contextmanager
def gateway(broker, server_files, client_certificate, username, password):
    """Gives its address."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=client_certificate)
    context.load_cert_chain(*server_files)
    context.verify_mode = ssl.CERT_REQUIRED

    guard = partial(_guard, login=f"\0{username}\0{password}".encode())
    with relaying(broker.servers, guard, context) as port:
        broker.advertise(port)
        yield f"127.0.0.1:{port}"
