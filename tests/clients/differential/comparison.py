"""Decides whether two servers said the same, allowing only for what has to differ."""

import bisect
from dataclasses import replace

from differential.connection import Grant, Transcript
from differential.replies import Reply, Stat
from differential.requests import WRITES, Op

MAX_CLOCK_GAP_MS = 30_000
MARSHALLING_ERROR = -5


class MismatchError(AssertionError):
    pass


def require(condition: bool, problem: str) -> None:
    if not condition:
        raise MismatchError(problem)


class Comparison:
    """Learns which zxids, times and session ids correspond, and holds both servers to that.

    In each pair of arguments, the reference's value comes first.
    """

    def __init__(self) -> None:
        # The reference's zxids of changes in ascending order, and the subject's for each.
        self.zxids = [0]
        self._zxid_map = {0: 0}
        self._highest_header = 0
        self._times = {0: 0}
        self._sessions = {0: 0}

    def translate(self, zxid: int) -> int:
        return self._zxid_map[zxid]

    def grants(self, expected: Grant | str, actual: Grant | str) -> None:
        if isinstance(expected, Grant) and isinstance(actual, Grant) and expected.session != 0:
            if expected.session not in self._sessions:
                require(actual.session not in self._sessions.values(), "not a new session id")
                self._sessions[expected.session] = actual.session
            require(len(actual.password or b"") == 16, "the password is not 16 bytes")
            session = self._sessions[expected.session]
            expected = replace(expected, session=session, password=actual.password)
        require(expected == actual, "the handshakes differ")

    def transcripts(self, expected: Transcript, actual: Transcript) -> None:
        for line, (one, other) in enumerate(zip(expected, actual, strict=False), 1):
            if isinstance(one, Reply) and isinstance(other, Reply):
                headers = [(reply.op, reply.xid, reply.err) for reply in (one, other)]
                require(headers[0] == headers[1], f"the headers differ in line {line}")
                self._header_zxids(one, other.zxid)
                require(self._same(one.body, other.body), f"the bodies differ in line {line}")
            else:
                require(one == other, f"line {line} differs")
        require(len(expected) == len(actual), "one server sent more")

    def _header_zxids(self, expected: Reply, actual: int) -> None:
        if expected.zxid <= 0:
            require(expected.zxid == actual, f"zxid {actual} should be {expected.zxid}")
            return
        # A request that cannot be decoded is no write, whatever its opcode.
        is_write = expected.op in WRITES and expected.err != MARSHALLING_ERROR
        if is_write or expected.op is Op.NOTIFICATION:
            if is_write and expected.zxid not in self._zxid_map:
                require(actual > self._highest_header, f"a write reuses zxid {actual}")
            self._pair_zxids(expected.zxid, actual)
        # Other replies carry the last applied zxid. Zookery also spends zxids on elections and
        # resumed sessions, so all that has to hold is that it never goes back.
        if expected.op is not Op.NOTIFICATION:
            require(actual >= self._highest_header, f"zxid {actual} goes back")
            self._highest_header = actual

    def _pair_zxids(self, expected: int, actual: int) -> None:
        if expected not in self._zxid_map:
            place = bisect.bisect(self.zxids, expected)
            before = self._zxid_map[self.zxids[place - 1]]
            after = [self._zxid_map[zxid] for zxid in self.zxids[place : place + 1]]
            require(before < actual < min(after, default=2**63), f"zxid {actual} is out of order")
            self.zxids.insert(place, expected)
            self._zxid_map[expected] = actual
        known = self._zxid_map[expected]
        require(known == actual, f"zxid {actual} should be {known}, the reference's {expected}")

    def _pair_times(self, zxid: int, expected: int, actual: int) -> None:
        require(abs(expected - actual) < MAX_CLOCK_GAP_MS, f"time {actual} is far off")
        known = self._times.setdefault(zxid, actual)
        require(known == actual, f"time {actual} was {known} when that change was last shown")

    def _same(self, expected: object, actual: object) -> bool:
        if isinstance(expected, Stat) and isinstance(actual, Stat):
            self._pair_times(expected.czxid, expected.ctime, actual.ctime)
            self._pair_times(expected.mzxid, expected.mtime, actual.mtime)
            self._pair_zxids(expected.czxid, actual.czxid)
            self._pair_zxids(expected.mzxid, actual.mzxid)
            self._pair_zxids(expected.pzxid, actual.pzxid)
            return actual == expected._replace(
                czxid=actual.czxid,
                mzxid=actual.mzxid,
                pzxid=actual.pzxid,
                ctime=actual.ctime,
                mtime=actual.mtime,
                owner=self._sessions.get(expected.owner, expected.owner),
            )
        if isinstance(expected, tuple) and isinstance(actual, tuple):
            return len(expected) == len(actual) and all(map(self._same, expected, actual))
        return expected == actual
