"""Decodes replies and notifications. Lists that have no defined order come out sorted."""

import struct
from dataclasses import dataclass
from typing import Any, NamedTuple

from differential.requests import Op

NOTIFICATION_XID = -1
ERROR_RESULT = -1


class Stat(NamedTuple):
    czxid: int
    mzxid: int
    ctime: int
    mtime: int
    version: int
    cversion: int
    aversion: int
    owner: int
    length: int
    children: int
    pzxid: int


@dataclass(frozen=True)
class Reply:
    op: Op
    xid: int
    zxid: int
    err: int
    body: tuple[object, ...]

    def __repr__(self) -> str:
        return f"{self.op.name} xid={self.xid} zxid={self.zxid} err={self.err} {self.body}"


class Reader:
    def __init__(self, data: bytes) -> None:
        self.rest = data

    def unpack(self, layout: str) -> tuple[Any, ...]:
        values = struct.unpack_from(f">{layout}", self.rest)
        self.rest = self.rest[struct.calcsize(f">{layout}") :]
        return values

    def integer(self) -> int:
        return int(self.unpack("i")[0])

    def buffer(self) -> bytes | None:
        length = self.integer()
        return None if length == -1 else bytes(self.unpack(f"{length}s")[0])

    def names(self) -> list[bytes | None] | None:
        count = self.integer()
        return None if count == -1 else sorted((self.buffer() for _ in range(count)), key=repr)

    def stat(self) -> Stat:
        return Stat(*self.unpack("qqqqiiiqiiq"))


def decode(frame: bytes, awaited: Op) -> Reply:
    """Decodes a notification, or the reply to a request of the awaited kind."""
    reader = Reader(frame)
    xid, zxid, err = reader.unpack("iqi")
    op = Op.NOTIFICATION if xid == NOTIFICATION_XID else awaited
    try:
        body = _body(op, reader) if err == 0 else ()
    except (struct.error, ValueError):
        return Reply(op, xid, zxid, err, ("malformed", frame))
    return Reply(op, xid, zxid, err, (*body, "surplus", reader.rest) if reader.rest else body)


def _body(op: Op, reader: Reader) -> tuple[object, ...]:
    match op:
        case Op.NOTIFICATION:
            return reader.integer(), reader.integer(), reader.buffer()
        case Op.CREATE | Op.SYNC | Op.SASL:
            return (reader.buffer(),)
        case Op.CREATE2 | Op.CREATE_CONTAINER | Op.CREATE_TTL | Op.GET_DATA | Op.RECONFIG:
            return reader.buffer(), reader.stat()
        case Op.EXISTS | Op.SET_DATA | Op.SET_ACL:
            return (reader.stat(),)
        case Op.GET_ACL:
            count = reader.integer()
            acl = [(reader.integer(), reader.buffer(), reader.buffer()) for _ in range(count)]
            return acl, reader.stat()
        case Op.GET_CHILDREN | Op.GET_EPHEMERALS:
            return (reader.names(),)
        case Op.GET_CHILDREN2:
            return reader.names(), reader.stat()
        case Op.GET_ALL_CHILDREN_NUMBER | Op.ADD_WATCH:
            return (reader.integer(),)
        case Op.WHO_AM_I:
            identities = [(reader.buffer(), reader.buffer()) for _ in range(reader.integer())]
            return (sorted(identities, key=repr),)
        case Op.MULTI | Op.MULTI_READ:
            return _results(reader)
        case _:
            return ()


def _results(reader: Reader) -> tuple[object, ...]:
    results: list[object] = []
    while True:
        kind, done, err = reader.unpack("i?i")
        if done:
            return (*results, (kind, err))
        body = (reader.integer(),) if kind == ERROR_RESULT else _body(Op(kind), reader)
        results.append((kind, err, *body))
