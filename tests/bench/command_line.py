"""Picks the experiments, and runs their rounds on each system in turn."""

import argparse
import fnmatch
import resource
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import chart
import extended_rows
import main_rows
import results
from experiment import Experiment, Options, Rig, Row, say
from results import Cell, Line
from servers import REPOSITORY, Failure, System, java, zookery_binary

EXPERIMENTS = main_rows.EXPERIMENTS + extended_rows.EXPERIMENTS
ROWS = [row for experiment in EXPERIMENTS for row in experiment.rows]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description="Benchmark Zookery beside ZooKeeper, and print a Markdown table.",
        epilog="ZOOKEEPER_JARS names the folder of jars, and ZOOKERY_BIN the zookery binary.",
    )
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help="names or patterns (default: the main table)")
    add("--list", action="store_true", help="name the rows, and run nothing")
    add("--extended", action="store_true", help="run the second table instead")
    add("--only", choices=["zookery", "zookeeper"], help="measure one system")
    add("--rounds", type=int, default=3, help="rounds to take the median of (3)")
    add("--seconds", type=float, default=3, help="the length of a round (3)")
    add("--warmup", type=float, default=60, metavar="SECONDS", help="the JVM's warm-up (60)")
    add("--json", type=Path, metavar="FILE", help="save every sample")
    add("--svg", type=Path, metavar="FILE", help="draw the ratios")
    add("--data", type=Path, default=REPOSITORY / "target", help="a folder on the disk to use")
    arguments = parser.parse_args()
    if arguments.rounds < 1 or arguments.seconds <= 0 or arguments.warmup < 0:
        parser.error("--rounds and --seconds must be above 0, and --warmup not below")
    if arguments.svg and arguments.only:
        parser.error("--svg draws ratios, which take both systems")
    for output in (arguments.json, arguments.svg):
        if output and not output.parent.is_dir():
            parser.error(f"there is no folder {output.parent}")
    for pattern in arguments.rows:
        if not fnmatch.filter((row.name for row in ROWS), pattern):
            parser.error(f"no row matches {pattern!r}; --list names them")
    return arguments


def pick_rows(patterns: list[str], extended: bool) -> list[Row]:
    names = {name for p in patterns for name in fnmatch.filter((r.name for r in ROWS), p)}
    if extended or not patterns:
        group = extended_rows.EXPERIMENTS if extended else main_rows.EXPERIMENTS
        names |= {row.name for e in group if not e.opt_in for row in e.rows}
    return [row for row in ROWS if row.name in names]


def conduct(experiment: Experiment, rigs: list[Rig], lines: dict[str, Line]) -> None:
    """The systems alternate round by round, so that a change in the machine hits both alike."""
    own = [lines[row.name] for row in experiment.rows if row.name in lines]
    with ExitStack() as stack:
        turns = {rig: stack.enter_context(closing(experiment.measure(rig))) for rig in rigs}
        while own and turns:
            for rig, rounds in list(turns.items()):
                try:
                    samples = next(rounds)
                except StopIteration:
                    del turns[rig]
                except (Failure, OSError, subprocess.SubprocessError) as error:
                    say(f"{own[0].row.name} failed on {rig.system.value}: {error}")
                    for cell in (line.cells[rig.system] for line in own):
                        if len(cell.samples) < rig.options.rounds:
                            cell.failure = str(error)
                    rig.discard_shared()
                    del turns[rig]
                else:
                    for sample in (sample for sample in samples if sample.row in lines):
                        line = lines[sample.row]
                        line.cells[rig.system].samples.append(sample)
                        text = Cell([sample]).text(line.row.unit)
                        say(f"{sample.row:<24} {rig.system.value:<10} {text}")


def compare(arguments: argparse.Namespace) -> int:
    systems = [System[arguments.only.upper()]] if arguments.only else list(System)
    zookery_binary()
    if System.ZOOKEEPER in systems:
        java()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    rows = pick_rows(arguments.rows, arguments.extended)
    lines = {row.name: Line(row, {system: Cell() for system in systems}) for row in rows}
    arguments.data.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        data = stack.enter_context(tempfile.TemporaryDirectory(prefix="bench-", dir=arguments.data))
        timing = arguments.rounds, arguments.seconds, arguments.warmup
        options = Options(*timing, Path(data).resolve(), frozenset(lines))
        rigs = [Rig(system, options) for system in systems]
        for rig in rigs:
            stack.callback(rig.discard_shared)
        for experiment in EXPERIMENTS:
            conduct(experiment, rigs, lines)

    table = list(lines.values())
    print(results.markdown(table, systems, options))
    if arguments.json:
        arguments.json.write_text(results.as_json(table, options))
    if arguments.svg:
        arguments.svg.write_text(chart.svg(table))
    return int(any(cell.failure for line in table for cell in line.cells.values()))


def main() -> int:
    arguments = parse_arguments()
    if arguments.list:
        for experiment in EXPERIMENTS:
            group = "main" if experiment in main_rows.EXPERIMENTS else "extended"
            for row in experiment.rows:
                print(f"{row.name:<24} {'opt-in' if experiment.opt_in else group:<9} {row.title}")
        return 0
    # Unwind, so that no server outlives us.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    try:
        return compare(arguments)
    except (Failure, OSError) as error:
        say(f"error: {error}")
        return 1
    except KeyboardInterrupt:
        return 130
