"""Sessions that exist on both servers, and do everything on both."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from differential.comparison import Comparison, MismatchError
from differential.connection import Connection, Grant, Transcript
from differential.replies import Reply
from differential.requests import Op, Request, Translate

PING = [Request(Op.PING)]


@dataclass(eq=False)
class Session:
    """Each list has the reference's item first, then the subject's."""

    name: str
    grants: list[Grant] = field(default_factory=list)
    connections: list[Connection] = field(default_factory=list)
    credentials: set[bytes] = field(default_factory=set)

    def disconnect(self) -> None:
        for connection in self.connections:
            connection.close()
        self.connections = []
        self.credentials = set()


class Lockstep:
    def __init__(self, reference_port: int, subject_port: int, sessions: list[Session]) -> None:
        self.comparison = Comparison()
        self.sessions = sessions
        self.history: deque[str] = deque(maxlen=12)
        # How often each (operation, error) and each type of event was compared.
        self.outcomes: Counter[tuple[Op, int]] = Counter()
        self.events: Counter[object] = Counter()
        self._ends: list[tuple[int, Translate]] = [
            (reference_port, int),
            (subject_port, self.comparison.translate),
        ]

    def connect(
        self,
        session: Session,
        timeout: int,
        modern: bool = True,
        wrong_password: bool = False,
        ahead: bool = False,
    ) -> None:
        """Resumes the session if it has been granted before, and opens it otherwise."""
        self.history.append(
            f"{session.name}: {'resume' if session.grants else 'open'}"
            f" {timeout=} {modern=} {wrong_password=} {ahead=}"
        )
        connections, answers = [], []
        for side, (port, translate) in enumerate(self._ends):
            zxid = 2**62 if ahead else translate(self.comparison.zxids[-1])
            held = session.grants[side] if session.grants else Grant(0, 0, 0, None, b"")
            password = b"0123456789abcdef" if wrong_password else held.password
            connections.append(Connection(port, translate))
            answers.append(connections[-1].handshake(zxid, timeout, held.session, password, modern))
        with _showing(answers[:1], answers[1:]):
            self.comparison.grants(*answers)

        # A resume makes the server close the old connection.
        self._compare(session, [], until_closed=True)
        session.disconnect()
        session.connections = connections
        if grants := [grant for grant in answers if isinstance(grant, Grant) and grant.session]:
            session.grants = grants
        else:
            self._compare(session, [], until_closed=True)
            session.disconnect()

    def exchange(
        self, session: Session, requests: Sequence[Request], until_closed: bool = False
    ) -> list[Reply]:
        """Pipelines the requests, compares what every session hears, and returns the replies."""
        self.history.extend(f"{session.name}: {request}" for request in requests)
        closing = requests[-1].op is Op.CLOSE_SESSION
        replies = self._compare(session, requests, until_closed, closing)
        if until_closed:
            session.disconnect()
        # A notification precedes any later reply, so a ping flushes them out without a wait.
        for other in self.sessions:
            self._compare(other, PING, unordered_events=closing)
        return replies

    def ask_reference(self, session: Session, request: Request) -> Transcript:
        """For a read without a watch, which leaves no trace."""
        reference = session.connections[0]
        reference.send([request])
        # Keeps the subject's xids in step.
        session.connections[1].skip_xid()
        return reference.collect([request])

    def _compare(
        self,
        session: Session,
        requests: Sequence[Request],
        until_closed: bool = False,
        unordered_events: bool = False,
    ) -> list[Reply]:
        if not session.connections:
            return []
        for connection in session.connections:
            connection.send(requests)
        expected, actual = (each.collect(requests, until_closed) for each in session.connections)
        if unordered_events:
            expected, actual = _sort_events(expected), _sort_events(actual)
        with _showing(expected, actual, f" to {session.name}"):
            self.comparison.transcripts(expected, actual)
        heard = [line for line in expected if isinstance(line, Reply)]
        replies = [reply for reply in heard if reply.op is not Op.NOTIFICATION]
        self.events.update(event.body[0] for event in heard if event not in replies)
        self.outcomes.update((reply.op, reply.err) for reply in replies)
        return replies


def _sort_events(transcript: Transcript) -> Transcript:
    """A closing session's ephemerals go in no defined order. Replies keep their places."""
    events = [line for line in transcript if isinstance(line, Reply) and line.op is Op.NOTIFICATION]
    ordered = iter(sorted(events, key=lambda event: repr(event.body)))
    return [next(ordered) if line in events else line for line in transcript]


@contextmanager
def _showing(expected: Sequence[object], actual: Sequence[object], to: str = "") -> Iterator[None]:
    try:
        yield
    except MismatchError as error:
        for name, lines in (("ZooKeeper", expected), ("The server under test", actual)):
            numbered = (f"  {number}. {line}" for number, line in enumerate(lines, 1))
            error.add_note("\n".join([f"{name} sent{to}:", *numbered]))
        raise
