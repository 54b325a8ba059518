"""The console's web server."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from spillover.presentation.access import check_listening
from spillover.runtime.desk import console
from spillover.runtime.jobs import stopping_on_signals
from spillover.runtime.listening import address, listen
from spillover.runtime.view import View
from spillover.settings import Settings


def listen_for_console(settings: Settings) -> socket.socket:
    check_listening(settings)
    return listen(settings.port, settings.host)


@contextmanager
def serving(view: View, listener: socket.socket) -> Iterator[str]:
    """Serves the page and the metrics meanwhile, and gives their address. SIGINT and SIGTERM set `view.stop`."""
    config = uvicorn.Config(
        console(view, view.store, view.settings),
        server_header=False,
        log_config=None,
        access_log=False,
        lifespan="off",
        timeout_graceful_shutdown=2,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), name="Server")
    with stopping_on_signals(view.stop):
        thread.start()
        try:
            yield address(listener)
        finally:
            server.should_exit = True
            thread.join()
