"""The main table: throughput, footprint, a million znodes, and failover."""

import os
import signal
import time

from experiment import WORKLOADS, Experiment, Rig, Rounds, Row, Sample, sample, throughput
from load import Load, Result
from servers import Ensemble, Member, wait_until

MILLION = 1_000_000
FILL_A_MILLION = f"fill --keys {MILLION} --parents 1000 --keep"
SNAPSHOT_PATIENCE = 300


def first_start(rig: Rig) -> Rounds:
    for _ in rig.rounds:
        with rig.unstarted() as ensemble:
            seconds = ensemble.start()
            time.sleep(2)
            samples = [Sample("start", seconds), Sample("idle-memory", ensemble.memory_mb())]
        yield samples


def at_rest(file: os.stat_result) -> bool:
    """Long enough for the flush and the purge that follow a snapshot's last write."""
    return time.time() - file.st_mtime > 2


class SnapshotWatch:
    """Tells when a member has both begun and finished a snapshot since this was made."""

    def __init__(self, member: Member) -> None:
        self._member = member
        files = member.files()
        self._old_names = set(files)
        # One that is under way may yet get a new name.
        self._under_way = {
            file.st_ino for name, file in files.items() if "log" not in name and not at_rest(file)
        }
        self._seen = False

    def seen(self) -> bool:
        self._seen = self._seen or any(
            file.st_size > MILLION and file.st_ino not in self._under_way and at_rest(file)
            for name, file in self._member.files().items()
            if "snapshot" in name and name not in self._old_names
        )
        return self._seen


def write_through_a_snapshot(rig: Rig, ensemble: Ensemble) -> Result:
    limit = rig.options.seconds + SNAPSHOT_PATIENCE + 10
    with Load(ensemble.hosts, "set -c 8 -d 8", limit, rig.lead_in) as load:
        watches = [SnapshotWatch(member) for member in ensemble.members]
        time.sleep(rig.options.seconds)
        wait_until(
            lambda: all([watch.seen() for watch in watches]) or not load.running,
            "every member to write a snapshot",
            SNAPSHOT_PATIENCE,
            poll=0.2,
        )
        return load.stop()


def million_znodes(rig: Rig) -> Rounds:
    with rig.fresh() as ensemble:
        filled = rig.run(ensemble, FILL_A_MILLION)
        for member in ensemble.members:
            member.wait_until_serving(MILLION)
        for _ in rig.rounds:
            samples = [sample("million-memory", ensemble.memory_mb(), filled)]
            if rig.wants("million-memory", "million-snapshot"):
                result = write_through_a_snapshot(rig, ensemble)
                samples.append(sample("million-snapshot", result.max_ms, result))
                ensemble.calm_down()
            yield samples
        # Last, because a restart leaves the JVM cold.
        for _ in rig.rounds if rig.wants("million-restart") else ():
            ensemble.kill()
            seconds = ensemble.start(znodes=MILLION)
            ensemble.calm_down()
            yield [Sample("million-restart", seconds)]


def write_through_a_failover(ensemble: Ensemble, fault: signal.Signals) -> Result:
    def zxid() -> int:
        return int(followers[0].status().get("Zxid", "0"), 16)

    leader, followers = ensemble.roles()
    with Load(followers[0].address, "set -c 1 -d 1 --reconnect", 300, 1) as load:
        os.kill(leader.pid, fault)
        wait_until(
            lambda: {f.status().get("Mode") for f in followers} == {"leader", "follower"},
            "a new leader",
        )
        elected_at = zxid()
        wait_until(lambda: zxid() > elected_at + 100 or not load.running, "writes to resume")
        result = load.stop()
    leader.kill()
    ensemble.start([leader])
    ensemble.calm_down()
    return result


FAULTS = {
    "failover-kill": signal.SIGKILL,
    "failover-term": signal.SIGTERM,
    "failover-hang": signal.SIGSTOP,
}


def failover(rig: Rig) -> Rounds:
    with rig.fresh() as ensemble:
        for _ in rig.rounds:
            for row in filter(rig.wants, FAULTS):
                result = write_through_a_failover(ensemble, FAULTS[row])
                yield [sample(row, result.longest_gap_ms, result)]


def _rate(name: str, title: str, target: float, p99: Row | None = None) -> Experiment:
    return throughput(Row(name, title, "/s", target), WORKLOADS[name], p99)


EXPERIMENTS = [
    _rate("set", "setData 32x32", 5, p99=Row("set-p99", "setData 32x32, p99 latency", "ms", 4)),
    _rate("get", "getData 32x32", 8),
    _rate("mixed", "90% getData, 10% setData, 32x32", 8),
    _rate("create-delete", "create then delete, 32x32", 5),
    _rate("multi", "multi of 10 setData, 32x32", 4),
    _rate("set-4k", "setData of 4 KiB, 32x32", 1.3),
    _rate("children", "getChildren of 1,000 children, 32x4", 4),
    _rate("watch", "watch events, 32 connections watching every key", 6),
    _rate("sessions", "sessions opened and closed, 32 at a time", 2),
    _rate("set-256x1", "setData 256x1", 2),
    _rate("get-256x1", "getData 256x1", 2),
    _rate("set-1x1", "setData 1x1", 1.3),
    Experiment(
        [
            Row("start", "first start until all three serve", "s", 5),
            Row("idle-memory", "idle memory per member", "MB", 5),
        ],
        first_start,
    ),
    Experiment(
        [
            Row("million-memory", "memory per member with a million znodes", "MB", 6),
            Row("million-snapshot", "slowest write, 8x8, while that tree is snapshotted", "ms", 3),
            Row("million-restart", "restart of all three with that tree, after kill -9", "s", 5),
        ],
        million_znodes,
    ),
    Experiment(
        [
            Row("failover-kill", "longest gap in writes, leader killed with -9", "ms", 5),
            Row("failover-term", "longest gap in writes, leader stopped with SIGTERM", "ms", 10),
            Row("failover-hang", "longest gap in writes, leader hung with SIGSTOP", "ms", 8),
        ],
        failover,
    ),
]
