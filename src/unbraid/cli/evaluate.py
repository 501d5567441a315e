"""`unbraid evaluate`."""

import json
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from unbraid.cli import options as o
from unbraid.errors import InputError
from unbraid.files import refuse_overwriting, write_whole

if TYPE_CHECKING:
    from unbraid.evaluation.links import Scores

_HEADINGS = {
    "link_f1": "Link F1",
    "vi": "VI",
    "one_to_one": "1-1",
    "exact_f1": "Exact F1",
    "link_accuracy": "Replies",
}


class Split(StrEnum):
    train = "train"
    dev = "dev"
    test = "test"
    all = "all"


def evaluate(
    task: o.TaskName,
    data: Annotated[str, Option(metavar="KIND:PATH", help=o.DATA_KINDS)],
    model: o.Model = None,
    split: Annotated[Split, Option(help="Which part of the data to score.")] = Split.test,
    limit: Annotated[int | None, Option(min=1, metavar="N", help="Score only the first N.")] = None,
    lookahead: o.Lookahead = None,
    single_thread: o.SingleThread = False,
    as_json: Annotated[bool, Option("--json", help="Print the scores as JSON.")] = False,
    predictions: Annotated[
        Path | None, Option(metavar="FILE", help="Write each answer and gold answer here.")
    ] = None,
) -> None:
    """Score a model on labelled chat, beside simple rules."""
    from unbraid.datasets import load_links
    from unbraid.evaluation import evaluate_links
    from unbraid.threader import Threader

    refuse_overwriting(predictions, [data.partition(":")[2]])
    if not (channels := load_links(data, split.value)):
        raise InputError(f"{data} has no labels in its {split.value} split; try --split all")
    result = evaluate_links(
        Threader.from_pretrained(model),
        channels,
        limit=limit,
        lookahead=lookahead,
        single_thread=single_thread,
    )
    if predictions:
        write_whole(predictions, "".join(json.dumps(r) + "\n" for r in result.predictions).encode())

    count = len(result.predictions)
    if as_json:
        rules = {name: _rounded(scores) for name, scores in result.rules.items()}
        facts = {"task": task.value, "split": split.value, "examples": count, "rules": rules}
        print(json.dumps(_rounded(result.scores) | facts))
        return
    print(f"{count:,} labelled messages ({split.value} split); scores in percent\n")
    print(f"{'':32}" + "".join(f"{heading:>10}" for heading in _HEADINGS.values()))
    for name, scores in {"model": result.scores, **result.rules}.items():
        cells = ("-" if scores[key] is None else f"{scores[key]:.1f}" for key in _HEADINGS)
        print(f"{name:32}" + "".join(f"{cell:>10}" for cell in cells))
    if (error := result.scores["calibration_error"]) is not None:
        print(f"\ncalibration error of confidence: {error:.1f} points")


def _rounded(scores: "Scores") -> "Scores":
    return {name: score and round(score, 4) for name, score in scores.items()}
