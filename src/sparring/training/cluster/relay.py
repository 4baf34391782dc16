"""A follower's way to JAX's coordinator, which hides the coordinator's death.

JAX aborts the process the moment that connection closes, and no option prevents it. Through the
relay it only goes quiet, which leaves it to our own line to say what happened.
"""

import contextlib
import socket
import threading

_CHUNK = 1 << 16


def relay_to(host: str, port: int) -> str:
    """A loopback address that leads there for as long as this process lives."""
    listener = socket.create_server(("127.0.0.1", 0))
    threading.Thread(target=_serve, args=(listener, (host, port)), daemon=True).start()
    return f"127.0.0.1:{listener.getsockname()[1]}"


def _serve(listener: socket.socket, address: tuple[str, int]) -> None:
    held: list[socket.socket] = []  # never closed, which is the point
    while True:
        near = listener.accept()[0]
        try:
            far = socket.create_connection(address)
        except OSError:
            near.close()  # the coordinator is not up yet, and JAX will try again
            continue
        held += near, far
        for source, sink in ((near, far), (far, near)):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=_copy, args=(source, sink), daemon=True).start()


def _copy(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while chunk := source.recv(_CHUNK):
            sink.sendall(chunk)
