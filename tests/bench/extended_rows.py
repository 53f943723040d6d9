"""The second table: shapes of load and of ensemble that the main table would not notice."""

import subprocess
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

import load
import tls
from experiment import WORKLOADS, Experiment, Rig, Rounds, Row, Sample, sample, say, throughput
from impairments import slow_disk, slow_link
from load import Load
from main_rows import FILL_A_MILLION, MILLION
from servers import Ensemble, Failure, java

SET = WORKLOADS["set"]
CROWD = 10_000
DELAY_MS = 5
SOAK_SECONDS = 600
IDLE_SESSIONS = {"idle-cpu-30s": 30, "idle-cpu-4s": 4}


def wide_parent(rig: Rig) -> Rounds:
    if rig.wants("wide-create"):
        with rig.fresh() as ensemble:
            result = rig.run(ensemble, f"fill --keys {MILLION} --keep")
        yield [sample("wide-create", result.per_second, result)]
    if rig.wants("wide-list"):
        with rig.fresh() as ensemble:
            result = rig.run(ensemble, f"children --keys {MILLION} -c 1 -d 1 --keep")
        yield [sample("wide-list", result.p50_ms, result)]


def ten_million_znodes(rig: Rig) -> Rounds:
    count = 10 * MILLION
    # ZooKeeper cannot hold them in its usual heap, even without values.
    with rig.fresh(heap="6g") as ensemble:
        result = rig.run(ensemble, f"fill --keys {count} --parents 10000 --value-bytes 0 --keep")
        memory = ensemble.memory_mb()
        ensemble.kill()
        seconds = ensemble.start(znodes=count)
    yield [
        sample("ten-million-create", result.per_second, result),
        Sample("ten-million-memory", memory),
        Sample("ten-million-restart", seconds),
    ]


def run_java(*arguments: object, seconds: float) -> str:
    command = [*java(), *map(str, arguments)]
    ran = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=seconds + 120
    )
    if ran.returncode != 0:
        raise Failure("java: " + ran.stderr.strip().rpartition("\n")[2])
    return ran.stdout


def quota(rig: Rig) -> Rounds:
    ensemble = rig.shared()
    cli = "org.apache.zookeeper.ZooKeeperMain", "-server", ensemble.hosts
    run_java(*cli, "create", "/limited", seconds=0)
    run_java(*cli, "setquota", "-n", MILLION, "/limited", seconds=0)
    for _ in rig.rounds:
        result = rig.run(ensemble, f"{WORKLOADS['create-delete']} --under /limited")
        yield [sample("quota", result.per_second, result)]
    run_java(*cli, "delquota", "/limited", seconds=0)


def idle_crowd(rig: Rig) -> Rounds:
    # Long enough for every connection to ping once.
    window = 10
    for _ in rig.rounds:
        # Not the shared ensemble, whose memory shows what it did before.
        with rig.unstarted() as ensemble:
            ensemble.start()
            with Load(ensemble.hosts, f"idle -c {CROWD}", 10 * window, 2) as crowd:
                cpu = 100 * ensemble.cpu_share(window) / len(ensemble.members)
                memory = ensemble.memory_mb()
                result = crowd.stop()
        yield [sample("crowd-memory", memory, result), sample("crowd-cpu", cpu, result)]


def stampede(rig: Rig) -> Rounds:
    for _ in rig.rounds:
        result = rig.run(rig.shared(), f"resume -c {CROWD}")
        yield [sample("crowd-resume", result.seconds, result)]


def million_watches(rig: Rig) -> Rounds:
    for _ in rig.rounds:
        result = rig.run(rig.shared(), f"watch -c 32 -d 32 --keys {MILLION // 32}")
        yield [
            sample("watches-add", result.connect_seconds, result),
            sample("watches-fire", result.per_second, result),
        ]


def java_client(name: str, title: str, mode: str, clients: int) -> Experiment:
    def measure(rig: Rig) -> Rounds:
        program = Path(__file__).with_name("JavaLoad.java")
        # The client's JVM starts cold too.
        warmup, seconds = rig.options.warmup / 10, rig.options.seconds
        for _ in rig.rounds:
            hosts = rig.shared().hosts
            rate = run_java(
                program, mode, hosts, clients, warmup, seconds, seconds=warmup + seconds
            )
            rig.shared().calm_down()
            yield [Sample(name, float(rate.split()[-1]))]

    return Experiment([Row(name, title, "/s")], measure)


def quiet_beside_greedy(rig: Rig) -> Rounds:
    for _ in rig.rounds:
        follower = rig.shared().roles()[1][0]
        for row, workload in (("quiet-get", "get"), ("quiet-set", "set")):
            if rig.wants(row):
                seconds = rig.options.seconds
                with Load(follower.address, "set -c 1 -d 10000", seconds + 300, 1) as greedy:
                    result = load.run(follower.address, f"{workload} -c 1 -d 1 -k 1", seconds)
                    greedy.stop()
                rig.shared().calm_down()
                yield [sample(row, result.p99_ms, result)]


def set_rounds(rig: Rig, ensemble: Ensemble, row: str) -> Rounds:
    for _ in rig.rounds:
        result = rig.run(ensemble, SET)
        yield [sample(row, result.per_second, result)]


def five_members(rig: Rig) -> Rounds:
    with rig.fresh(size=5) as ensemble:
        yield from set_rounds(rig, ensemble, "five-members")


def member_down(rig: Rig) -> Rounds:
    with rig.fresh() as ensemble:
        ensemble.roles()[1][0].kill()
        yield from set_rounds(rig, ensemble, "member-down")


def catch_up(rig: Rig) -> Rounds:
    with rig.unstarted() as ensemble:
        *founders, newcomer = ensemble.members
        ensemble.start(founders)
        rig.warm_for_writes(ensemble)
        rig.run(ensemble, FILL_A_MILLION)
        for _ in rig.rounds:
            with Load(ensemble.hosts, "set -c 8 -d 8", 600, rig.lead_in) as writers:
                seconds = ensemble.start([newcomer], znodes=MILLION)
                result = writers.stop()
            newcomer.kill()
            newcomer.wipe()
            ensemble.calm_down()
            yield [Sample("catch-up", seconds), sample("catch-up-write", result.max_ms, result)]


def impaired(
    name: str, title: str, impair: Callable[[Ensemble, float], AbstractContextManager[None]]
) -> Experiment:
    def measure(rig: Rig) -> Rounds:
        with rig.unstarted() as ensemble, impair(ensemble, DELAY_MS / 1000):
            ensemble.start()
            lone = load.run(ensemble.hosts, WORKLOADS["set-1x1"])
            if lone.p50_ms < DELAY_MS:
                raise Failure(f"a write took {lone.p50_ms:.1f} ms, so it escaped the delay")
            rig.warm_for_writes(ensemble)
            yield from set_rounds(rig, ensemble, name)

    return Experiment([Row(name, title, "/s")], measure)


def protected(name: str, title: str, protect: Callable[[Ensemble], None]) -> Experiment:
    def measure(rig: Rig) -> Rounds:
        with rig.unstarted() as ensemble:
            protect(ensemble)
            ensemble.start()
            rig.warm_for_writes(ensemble)
            yield from set_rounds(rig, ensemble, name)

    return Experiment([Row(name, title, "/s", target=4)], measure)


def idle_cpu(rig: Rig) -> Rounds:
    def percent() -> float:
        # Long enough for every connection to ping once.
        return 100 * ensemble.cpu_share(10) / len(ensemble.members)

    with rig.unstarted() as ensemble:
        ensemble.start()
        # The JVM goes on compiling for a while.
        time.sleep(rig.options.warmup / 6)
        for _ in rig.rounds:
            yield [Sample("idle-cpu", percent())]
        for row, timeout in IDLE_SESSIONS.items():
            for _ in rig.rounds if rig.wants(row) else ():
                with Load(ensemble.hosts, f"idle -c 30 --timeout {timeout}", 300, 5) as clients:
                    cpu = percent()
                    result = clients.stop()
                yield [sample(row, cpu, result)]


def soak(rig: Rig) -> Rounds:
    def growth(series: list[float]) -> float:
        """Of peaks, because snapshots make a sawtooth of both."""
        half = len(series) // 2
        return max(series[half:]) / max(series[:half])

    memory: list[float] = []
    disk: list[float] = []
    with rig.fresh() as ensemble, Load(ensemble.hosts, SET, SOAK_SECONDS, 1) as writers:
        while writers.running:
            memory.append(ensemble.memory_mb())
            disk.append(ensemble.disk_mb())
            if len(memory) % 30 == 0:
                say(f"  {memory[-1]:,.0f} MB of memory, {disk[-1]:,.0f} MB of disk")
            time.sleep(1)
        result = writers.result()
    yield [
        sample("soak", result.per_second, result),
        Sample("soak-memory", max(memory)),
        Sample("soak-memory-growth", growth(memory)),
        Sample("soak-disk", max(disk)),
        Sample("soak-disk-growth", growth(disk)),
    ]


def _rate(name: str, title: str, workload: str) -> Experiment:
    return throughput(Row(name, title, "/s"), workload)


EXPERIMENTS = [
    _rate("deep-set", "setData 100 levels down, 32x32", f"{SET} --levels 100"),
    _rate("deep-get", "getData 100 levels down, 32x32", "get --levels 100"),
    _rate("large-set", "setData of 1 MB, 8x2", f"set -c 8 -d 2 -k 32 --value-bytes {MILLION}"),
    _rate("large-get", "getData of 1 MB, 8x2", f"get -c 8 -d 2 -k 32 --value-bytes {MILLION}"),
    _rate("acls", "create 100,000 znodes with distinct ACLs", "fill -k 100000 --distinct-acls"),
    _rate("digest", "90% getData under digest ACLs, 32x32", "mixed --digest bench:bench"),
    Experiment([Row("quota", "create then delete under a quota, 32x32", "/s")], quota),
    Experiment(
        [
            Row("crowd-memory", "memory per member with 10,000 idle connections", "MB"),
            Row("crowd-cpu", "CPU per member with 10,000 idle connections", "%"),
        ],
        idle_crowd,
    ),
    _rate("crowd-busy", "90% getData, 10% setData, 10,000x1", f"mixed -c {CROWD} -d 1"),
    Experiment([Row("crowd-resume", "10,000 connections reconnecting at once", "s")], stampede),
    Experiment(
        [
            Row("watches-add", "adding a million watches", "s"),
            Row("watches-fire", "watch events with a million watches", "/s"),
        ],
        million_watches,
    ),
    _rate("watches-recursive", "watch events, 32 recursive watches", "watch --recursive"),
    java_client("java-sync", "Java client, synchronous setData, 16x1", "sync", 16),
    java_client("java-async", "Java client, asynchronous setData, 16x32", "async", 16),
    java_client("java-lock", "one Curator lock, 16 contenders", "lock", 16),
    Experiment(
        [
            Row("quiet-get", "p99 of getData 1x1 beside setData 1x10,000", "ms"),
            Row("quiet-set", "p99 of setData 1x1 beside setData 1x10,000", "ms"),
        ],
        quiet_beside_greedy,
    ),
    Experiment(
        [
            Row("wide-create", "create a million children of one parent", "/s"),
            Row("wide-list", "getChildren of a million children", "ms"),
        ],
        wide_parent,
    ),
    Experiment([Row("five-members", "setData 32x32, five members", "/s")], five_members),
    Experiment([Row("member-down", "setData 32x32, one member down", "/s")], member_down),
    Experiment(
        [
            Row("catch-up", "an empty member catching up on a million znodes", "s"),
            Row("catch-up-write", "slowest write, 8x8, during that catch-up", "ms"),
        ],
        catch_up,
    ),
    impaired("slow-disk", f"setData 32x32, {DELAY_MS} ms added to each flush", slow_disk),
    impaired("slow-link", f"setData 32x32, {DELAY_MS} ms each way between members", slow_link),
    protected("tls-client", "setData 32x32, mutual TLS for clients", tls.for_clients),
    protected("tls-peer", "setData 32x32, mutual TLS between members", tls.for_peers),
    Experiment(
        [
            Row("idle-cpu", "idle CPU per member", "%"),
            *(
                Row(row, f"idle CPU per member, 30 sessions with timeouts of {timeout} s", "%")
                for row, timeout in IDLE_SESSIONS.items()
            ),
        ],
        idle_cpu,
    ),
    Experiment(
        [
            Row("ten-million-create", "create ten million empty znodes", "/s"),
            Row("ten-million-memory", "memory per member with ten million znodes", "MB"),
            Row("ten-million-restart", "restart with ten million znodes, after kill -9", "s"),
        ],
        ten_million_znodes,
        opt_in=True,
    ),
    Experiment(
        [
            Row("soak", "setData 32x32 for ten minutes", "/s"),
            Row("soak-memory", "peak memory per member in those minutes", "MB"),
            Row("soak-memory-growth", "peak memory, second half over first", "x", None),
            Row("soak-disk", "peak disk per member in those minutes", "MB"),
            Row("soak-disk-growth", "peak disk, second half over first", "x", None),
        ],
        soak,
        opt_in=True,
    ),
]
