"""Runs the cases, checks that the answers agree with the peers', and prints Markdown tables."""

import argparse
import sys
import warnings
from pathlib import Path

import matplotlib.pyplot as plt

import duckgower
from benchmarks import (
    growth,
    interfaces,
    jobs,
    joins,
    kinds,
    linkage,
    lookups,
    memory,
    previous,
    scaling,
)
from benchmarks.harness import Case, Figure, Ratio
from benchmarks.peers import THREADS

CASES: dict[str, Case] = {
    case.__name__: case
    for case in (
        *(joins.headline, joins.gaps, joins.complete, joins.measures, joins.scales),
        *(kinds.names, kinds.vectors, kinds.points),
        *(interfaces.matrix, interfaces.expressions, lookups.lookups),
        *(linkage.duplicates, linkage.splink, linkage.million_people),
        *(jobs.match, jobs.balance, jobs.segments, jobs.cluster),
        *(jobs.impute, jobs.predict, jobs.accuracy),
        *(scaling.small, scaling.large, memory.memory_limit, memory.first_pairs),
        *(previous.previous, growth.growth),
    )
}


def draw(ratios: list[Ratio], path: Path) -> None:
    figure, axes = plt.subplots(figsize=(8, 0.36 * len(ratios) + 0.9), layout="constrained")
    colours = ["#1f6f8b" if "gower_topn" in each.against else "#e08a1e" for each in ratios]
    bars = axes.barh([each.work for each in ratios], [each.value for each in ratios], color=colours)
    labels = [
        f"{each.value:,.{each.value < 10:d}f}× {each.against.replace('`', '')}" for each in ratios
    ]
    axes.bar_label(bars, labels, padding=4, fontsize=9)
    axes.set(xscale="log", xlim=(0.1, 60 * max(each.value for each in ratios)))
    axes.set_xlabel("exact top 5: times as fast as the peer")
    axes.axvline(1, color="lightgrey", zorder=0)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with the tables, as NAME.parquet")
    parser.add_argument("cases", nargs="*", help=f"some of: {', '.join(CASES)} (default: all)")
    parser.add_argument("--chart", type=Path, help="where to save a chart of the joins")
    arguments = parser.parse_args()

    warnings.simplefilter("ignore", duckgower.GowerWarning)
    con = duckgower.connect(config={"threads": THREADS})
    con.execute(
        "CREATE TABLE warm AS FROM (VALUES (2), (5)) t(x); FROM gower.knn('warm')"
    ).fetchall()
    results: dict[str, list[Ratio | Figure]] = {}
    for name in arguments.cases or CASES:
        for result in CASES[name](con, arguments.data.resolve()):
            print(result, file=sys.stderr)
            results.setdefault(name, []).append(result)

    lines = [line for case in results.values() for line in case]
    print("| work | against | ours | theirs | ratio |\n|---|---|--:|--:|--:|")
    print(*(line for line in lines if isinstance(line, Ratio)), sep="\n")
    print("\n| measurement | result |\n|---|---|")
    print(*(line for line in lines if isinstance(line, Figure)), sep="\n")
    if arguments.chart:
        charted = results["headline"] + results["gaps"] + results["complete"]
        draw([line for line in charted if isinstance(line, Ratio)], arguments.chart)


main()
