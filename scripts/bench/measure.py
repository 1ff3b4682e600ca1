"""Taking turns, medians and targets."""

import math
import os
import statistics
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from processes import Failure, note
from workspace import Workspace

MB = 10**6


@dataclass(frozen=True)
class Sample:
    seconds: float
    peak: int | None
    # A digest of the output. Taking one can be slow, so only the first run does.
    answer: str | None


@dataclass(frozen=True)
class Contender:
    name: str
    run: Callable[[bool], Sample]  # is told whether to take the answer
    expected: str
    is_peer: bool = False


@dataclass(frozen=True)
class Result:
    name: str
    samples: list[Sample]

    @property
    def seconds(self) -> float:
        return statistics.median(sample.seconds for sample in self.samples)

    @property
    def peak(self) -> int | None:
        return max((sample.peak for sample in self.samples if sample.peak), default=None)


@dataclass(frozen=True)
class Target:
    goal: str
    measured: str
    is_met: bool


@dataclass(frozen=True)
class Row:
    """A piece of work. None stands for a peer that did not run, or a target that needs one."""

    work: str
    ours: Result
    others: list[Result | None] = field(default_factory=list)
    targets: list[Target | None] = field(default_factory=list)


def compare(space: Workspace, inputs: Iterable[Path], *contenders: Contender) -> dict[str, Result]:
    """Run the contenders in turn, so that a slow spell of the machine hits all alike."""
    chosen = [each for each in contenders if space.with_peers or not each.is_peer]
    results = {each.name: Result(each.name, []) for each in chosen}
    for directory in inputs:
        _fill_page_cache(directory)
    for turn in range(space.runs):
        for each in chosen:
            os.sync()  # nobody pays for writing back the pages of the one before
            sample = each.run(turn == 0)
            if turn == 0 and sample.answer != each.expected:
                raise Failure(f"{each.name} gave {sample.answer}, and {each.expected} is right")
            note(f"  {each.name}: {sample.seconds:.3f} s" + (f", {sample.peak / MB:.0f} MB" if sample.peak else ""))
            results[each.name].samples.append(sample)
    return results


def _fill_page_cache(directory: Path) -> None:
    for path in directory.rglob("*"):
        if path.is_file():
            with path.open("rb") as file:
                while file.read(1 << 20):
                    pass


def fastest(*results: Result | None) -> Result | None:
    return min(filter(None, results), key=lambda result: result.seconds, default=None)


# Ratios are rounded against bergfs, so that a miss never reads as its target.
def speed_at_least(factor: float, ours: Result, other: Result | None) -> Target | None:
    if other is None:
        return None
    ratio = other.seconds / ours.seconds
    return Target(f"speed ≥ {factor:g}× {other.name}", f"{math.floor(ratio * 100) / 100:.2f}×", ratio >= factor)


def time_at_most(factor: float, ours: Result, other: Result) -> Target:
    ratio = ours.seconds / other.seconds
    return Target(f"time ≤ {factor:g}× {other.name}", f"{math.ceil(ratio * 100) / 100:.2f}×", ratio <= factor)


def memory_at_most(limit: int, ours: Result) -> Target:
    assert ours.peak, "every mount reports its peak"
    return Target(f"memory ≤ {limit / MB:,.0f} MB", f"{ours.peak / MB:,.0f} MB", ours.peak <= limit)
