"""A slow disk and a slow link for an ensemble that has yet to start."""

import queue
import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from servers import HOST, Ensemble


def _preload(ensemble: Ensemble, **settings: str) -> None:
    library = str(ensemble.folder / "impairments.so")
    source = Path(__file__).with_suffix(".c")
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
    for member in ensemble.members:
        member.environment = {"LD_PRELOAD": library, **settings}


@contextmanager
def slow_disk(ensemble: Ensemble, delay: float) -> Iterator[None]:
    _preload(ensemble, FLUSH_DELAY_US=str(round(delay * 1e6)))
    yield


@contextmanager
def slow_link(ensemble: Ensemble, delay: float) -> Iterator[None]:
    """Delays what peers say to each other, in each direction.

    Members tell each other their addresses, so a proxy named in zoo.cfg could be bypassed.
    Their connections are diverted instead.
    """
    with ExitStack() as stack:
        detours = ""
        for member in ensemble.members:
            listener = stack.enter_context(socket.create_server((HOST, 0)))
            # Closing alone would not wake the thread that accepts.
            stack.callback(listener.shutdown, socket.SHUT_RDWR)
            arguments = listener, member.peer_port, delay
            threading.Thread(target=_accept, args=arguments, daemon=True).start()
            detours += f"{member.peer_port}:{listener.getsockname()[1]},"
        _preload(ensemble, PORT_DETOURS=detours)
        yield


def _accept(listener: socket.socket, port: int, delay: float) -> None:
    with suppress(OSError):
        while True:
            caller, _ = listener.accept()
            threading.Thread(target=_relay, args=(caller, port, delay), daemon=True).start()


def _relay(caller: socket.socket, port: int, delay: float) -> None:
    with caller, suppress(OSError), _reach(port) as callee:
        back = threading.Thread(target=_carry, args=(callee, caller, delay), daemon=True)
        back.start()
        _carry(caller, callee, delay)
        back.join()


def _reach(port: int) -> socket.socket:
    """Patiently: the caller already believes itself connected, so it would not simply redial."""
    for _ in range(200):
        with suppress(ConnectionRefusedError):
            return socket.create_connection((HOST, port))
        time.sleep(0.01)
    return socket.create_connection((HOST, port))


def _carry(source: socket.socket, sink: socket.socket, delay: float) -> None:
    """Goes on reading while earlier bytes wait, so the link is long but not narrow."""
    on_the_wire: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()

    def deliver() -> None:
        with suppress(OSError):
            for due, chunk in iter(on_the_wire.get, (0, b"")):
                time.sleep(max(0, due - time.monotonic()))
                sink.sendall(chunk)
            sink.shutdown(socket.SHUT_WR)

    deliverer = threading.Thread(target=deliver, daemon=True)
    deliverer.start()
    with suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while deliverer.is_alive() and (chunk := source.recv(1 << 16)):
            on_the_wire.put((time.monotonic() + delay, chunk))
    on_the_wire.put((0, b""))
    deliverer.join()
