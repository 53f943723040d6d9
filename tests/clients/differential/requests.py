"""Requests as plain values that print well, and their encoding."""

import enum
import struct
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias


class Op(enum.IntEnum):
    CLOSE_SESSION = -11
    NOTIFICATION = 0
    CREATE = 1
    DELETE = 2
    EXISTS = 3
    GET_DATA = 4
    SET_DATA = 5
    GET_ACL = 6
    SET_ACL = 7
    GET_CHILDREN = 8
    SYNC = 9
    PING = 11
    GET_CHILDREN2 = 12
    CHECK = 13
    MULTI = 14
    CREATE2 = 15
    RECONFIG = 16
    CHECK_WATCHES = 17
    REMOVE_WATCHES = 18
    CREATE_CONTAINER = 19
    CREATE_TTL = 21
    MULTI_READ = 22
    AUTH = 100
    SET_WATCHES = 101
    SASL = 102
    GET_EPHEMERALS = 103
    GET_ALL_CHILDREN_NUMBER = 104
    SET_WATCHES2 = 105
    ADD_WATCH = 106
    WHO_AM_I = 107
    UNASSIGNED = 999


CREATES = (Op.CREATE, Op.CREATE2, Op.CREATE_CONTAINER, Op.CREATE_TTL)
WRITES = (*CREATES, Op.DELETE, Op.SET_DATA, Op.SET_ACL, Op.MULTI, Op.CLOSE_SESSION)
FIXED_XIDS = {Op.AUTH: -4, Op.SET_WATCHES: -8, Op.SET_WATCHES2: -8}


class Long(int):
    """Eight bytes on the wire, where a plain int has four."""


class Zxid(int):
    """In a request, the reference's zxid, which is translated for the other server."""


# A list is a counted vector, a tuple is a record, and None is the null of any counted type.
Value: TypeAlias = "int | bytes | Sequence[Value] | None"
Translate: TypeAlias = Callable[[int], int]


def encode(value: Value, translate: Translate = int) -> bytes:
    match value:
        case None:
            return encode(-1)
        case bool():
            return bytes([value])
        case Zxid():
            return encode(Long(translate(value)))
        case int():
            return struct.pack(">q" if isinstance(value, Long) else ">i", value)
        case bytes():
            return encode(len(value)) + value
        case _:
            count = encode(len(value)) if isinstance(value, list) else b""
            return count + b"".join(encode(item, translate) for item in value)


@dataclass(frozen=True)
class Request:
    op: Op
    fields: Mapping[str, Value] = field(default_factory=dict)
    steps: Sequence["Request"] = ()
    # Bytes to cut off the end if negative, or zeros to add.
    resize: int = 0

    def frame(self, xid: int, translate: Translate) -> bytes:
        body = self._body(translate)
        body = body[: self.resize] if self.resize < 0 else body + bytes(self.resize)
        return encode(encode((FIXED_XIDS.get(self.op, xid), self.op)) + body)

    def _body(self, translate: Translate) -> bytes:
        if self.op not in (Op.MULTI, Op.MULTI_READ):
            return encode(tuple(self.fields.values()), translate)
        steps = [encode((step.op, False, -1)) + step._body(translate) for step in self.steps]
        return b"".join(steps) + encode((-1, True, -1))

    def __repr__(self) -> str:
        parts = [f"{name}={value!r}" for name, value in self.fields.items()]
        parts += map(repr, self.steps)
        parts += [f"resize={self.resize}"] if self.resize else []
        return f"{self.op.name}({', '.join(parts)})"
