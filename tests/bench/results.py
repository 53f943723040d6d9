"""The samples of a comparison, as a Markdown table and as JSON."""

import json
import os
import platform
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path

from experiment import Options, Row, Sample
from servers import System


def figure(value: float, unit: str) -> str:
    """To three significant digits, which is more than two runs agree on."""
    rounded = float(f"{value:.3g}")
    number = f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:g}"
    return number + (unit if unit in ("/s", "x", "%") else f" {unit}")


@dataclass
class Cell:
    samples: list[Sample] = field(default_factory=list)
    failure: str | None = None

    @property
    def median(self) -> float | None:
        if self.failure or not self.samples:
            return None
        return statistics.median(sample.value for sample in self.samples)

    @property
    def trouble(self) -> str:
        """Over all rounds, and empty if there was none."""
        errors = sum(sample.errors for sample in self.samples)
        dropped = sum(sample.dropped_connections for sample in self.samples)
        return f" ({dropped:,} dropped, {errors:,} errors)" if errors or dropped else ""

    def text(self, unit: str) -> str:
        return "failed" if self.median is None else figure(self.median, unit) + self.trouble


@dataclass
class Line:
    row: Row
    cells: dict[System, Cell]

    @property
    def ratio(self) -> float | None:
        """How many times better Zookery is, whichever direction is better."""
        medians = {system: cell.median for system, cell in self.cells.items()}
        ours, theirs = medians.get(System.ZOOKERY), medians.get(System.ZOOKEEPER)
        if not ours or not theirs:
            return None
        return ours / theirs if self.row.higher_is_better else theirs / ours

    @property
    def met(self) -> bool | None:
        if self.ratio is None or self.row.target is None:
            return None
        return self.ratio >= self.row.target and not self.cells[System.ZOOKERY].trouble


def hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.partition(": ")[2] for line in cpuinfo if line.startswith("model name"))
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    cores = len(os.sched_getaffinity(0))
    return f"{cores} cores of {next(models, platform.machine())}, {memory:.0f} GiB of memory"


def markdown(lines: list[Line], systems: list[System], options: Options) -> str:
    compared = len(systems) > 1
    heads = [system.value for system in systems] + (["Ratio", "Target", "Met"] if compared else [])
    table = [["Workload", *heads], ["---", *("---:" for _ in heads)]]
    for line in lines:
        table.append([line.row.title, *(line.cells[s].text(line.row.unit) for s in systems)])
        if compared:
            table[-1] += [
                figure(line.ratio, "x") if line.ratio else "",
                figure(line.row.target, "x") if line.row.target else "",
                {True: "yes", False: "**no**", None: ""}[line.met],
            ]
    method = f"Median of {options.rounds} x {options.seconds:g} s, on {hardware()}."
    failures = [
        f"- {line.row.name} failed on {system.value}: {cell.failure}"
        for line in lines
        for system, cell in line.cells.items()
        if cell.failure
    ]
    return "\n".join([*(f"| {' | '.join(cells)} |" for cells in table), "", method, *failures])


def as_json(lines: list[Line], options: Options) -> str:
    rows = [
        asdict(line.row)
        | {"ratio": line.ratio, "met": line.met}
        | {s.name.lower(): {"median": c.median} | asdict(c) for s, c in line.cells.items()}
        for line in lines
    ]
    method = {"rounds": options.rounds, "seconds": options.seconds, "warmup": options.warmup}
    return json.dumps({"hardware": hardware(), **method, "rows": rows}, indent=2) + "\n"
