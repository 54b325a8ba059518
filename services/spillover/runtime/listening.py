"""Taking a port."""

import socket

from spillover.errors import SpilloverError


def listen(port: int, host: str = "127.0.0.1", remedy: str = "Pass another with --port") -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise SpilloverError(f"Port {port} of {host} cannot be used ({error.strerror}). {remedy}.") from None


def address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
