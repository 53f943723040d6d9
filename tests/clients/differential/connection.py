"""One raw socket to one server."""

import contextlib
import socket
from collections.abc import Sequence
from dataclasses import dataclass

from differential.replies import NOTIFICATION_XID, Reader, Reply, decode
from differential.requests import Long, Op, Request, Translate, encode
from ensemble import HOST

PATIENCE_SECONDS = 10
CLOSED = "connection closed"
SILENT = f"nothing for {PATIENCE_SECONDS} s"

Transcript = list[Reply | str]


@dataclass(frozen=True)
class Grant:
    """A connect reply."""

    protocol: int
    timeout: int
    session: int
    password: bytes | None
    rest: bytes


class Connection:
    def __init__(self, port: int, translate: Translate) -> None:
        self._socket = socket.create_connection((HOST, port), timeout=PATIENCE_SECONDS)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self._input = self._socket.makefile("rb")
        self._translate = translate
        self._next_xid = 1

    def close(self) -> None:
        self._input.close()
        self._socket.close()

    def handshake(
        self, last_zxid: int, timeout: int, session: int, password: bytes | None, modern: bool
    ) -> Grant | str:
        """Only a modern client sends the readOnly byte."""
        fields = (0, Long(last_zxid), timeout, Long(session), password)
        self._socket.sendall(encode(encode((*fields, False) if modern else fields)))
        frame = self._receive()
        if isinstance(frame, str):
            return frame
        reader = Reader(frame)
        protocol, timeout, session = reader.unpack("iiq")
        return Grant(protocol, timeout, session, reader.buffer(), reader.rest)

    def send(self, requests: Sequence[Request]) -> None:
        numbered = enumerate(requests, self._next_xid)
        frames = b"".join(request.frame(xid, self._translate) for xid, request in numbered)
        self._next_xid += len(requests)
        # If the server hangs up part-way, the transcript will say so.
        with contextlib.suppress(ConnectionError):
            self._socket.sendall(frames)

    def skip_xid(self) -> None:
        self._next_xid += 1

    def collect(self, requests: Sequence[Request], until_closed: bool = False) -> Transcript:
        """All that arrives up to the last reply to these requests, or up to the close."""
        awaited = [request.op for request in reversed(requests)]
        transcript: Transcript = []
        while awaited or until_closed:
            frame = self._receive()
            if isinstance(frame, str):
                return [*transcript, frame]
            reply = decode(frame, awaited[-1] if awaited else Op.UNASSIGNED)
            transcript.append(reply)
            if reply.xid != NOTIFICATION_XID and awaited:
                awaited.pop()
        return transcript

    def _receive(self) -> bytes | str:
        try:
            prefix = self._input.read(4)
            return self._input.read(int.from_bytes(prefix)) if prefix else CLOSED
        except ConnectionError:
            return CLOSED
        except TimeoutError:
            return SILENT
