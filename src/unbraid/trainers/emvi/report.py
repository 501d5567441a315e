"""A run's report: its figures by chunk, and the paper's two plots."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from unbraid.trainers.emvi.monitor import FARTHEST, Measures, collapse
from unbraid.training.run import Run

_SMOOTHING = 10
_CURVES = {
    "mrr": "Matching MRR",
    "recall": "Matching recall at 1",
    "hard": "Matching against a hard negative",
    "accuracy": "Parent accuracy",
    "confident_accuracy": "Parent accuracy, confident half",
}


def write_report(
    run: Run,
    history: Sequence[Measures],
    scores: dict[str, float],
    gold_distances: Sequence[float] | None,
) -> None:
    """Write `README.md`, `report.json` and two pictures, in the model folder's `report`.

    Args:
        scores: Link accuracy on the validation set, by what was scored.
        gold_distances: The validation set's own parent distances.
    """
    lines = [
        "# Pre-training report\n",
        "Figures are in percent. Matching and distances are measured on held-out chat, with no",
        "labels. Accuracy needs a validation set.\n",
        "| Chunk | Stage | Parents changed | " + " | ".join(_CURVES.values()) + " | Warning |",
        "|---" * (len(_CURVES) + 4) + "|",
    ]
    for number, measures in enumerate(history, 1):
        values = [measures.changed, *(getattr(measures, name) for name in _CURVES)]
        cells = " | ".join("" if value is None else f"{value:.1f}" for value in values)
        lines.append(f"| {number} | {measures.stage} | {cells} | {collapse(measures) or ''} |")
    if scores:
        lines += ["\n| On the validation set | Link accuracy |\n|---|---|"]
        lines += [f"| {name} | {score:.1f} |" for name, score in scores.items()]
    lines += ["\n![Parent distances by chunk](distances.png)\n\n![Scores by chunk](trend.png)\n"]

    run.write("report/README.md", "\n".join(lines))
    run.write("report/report.json", {"chunks": [*map(asdict, history)], "validation": scores})
    run.write("report/distances.png", _distances(history, gold_distances))
    run.write("report/trend.png", _trend(history))


def _distances(history: Sequence[Measures], gold: Sequence[float] | None) -> Figure:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    shown = np.unique(np.linspace(0, len(history) - 1, 6).round().astype(int))
    places, width = np.arange(FARTHEST + 1), 0.8 / len(shown)
    for slot, chunk in enumerate(shown):
        colour = colormaps["viridis"](slot / len(shown))
        left = places - 0.4 + slot * width
        heights = history[chunk].distances
        axes.bar(left, heights, width, align="edge", color=colour, label=f"Chunk {chunk + 1}")
    if gold:
        axes.hlines(gold, places - 0.4, places + 0.4, color="crimson", label="Validation labels")
    axes.set_xticks(places, ["start", *map(str, range(1, FARTHEST)), f"{FARTHEST}+"])
    axes.set(xlabel="Distance to the parent, in messages", ylabel="% of turns")
    axes.legend()
    return figure


def _trend(history: Sequence[Measures]) -> Figure:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    chunks = np.arange(1, len(history) + 1)
    first = sum(measures.stage == 1 for measures in history)
    for name, title in _CURVES.items():
        if getattr(history[0], name) is None:
            continue
        values = np.array([getattr(measures, name) for measures in history], float)
        means, deviations = values.copy(), values * 0
        # A long stage 2 is shown as a mean and deviation over the chunks around each one.
        for n in range(first, len(values)) if len(values) - first > 2 * _SMOOTHING else ():
            near = values[max(n - _SMOOTHING, first) : n + _SMOOTHING + 1]
            means[n], deviations[n] = near.mean(), near.std()
        (line,) = axes.plot(chunks, means, marker=".", label=title)
        axes.fill_between(
            chunks, means - deviations, means + deviations, color=line.get_color(), alpha=0.2
        )
    if first < len(history):
        axes.axvline(first + 0.5, color="grey", linestyle=":", label="Stage 2 begins")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="Chunk", ylabel="%", ylim=(0, 100))
    axes.legend()
    return figure
