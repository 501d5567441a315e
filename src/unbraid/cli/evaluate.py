"""`unbraid evaluate`."""

import json
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

from unbraid.cli import options as o
from unbraid.errors import InputError, train_extra
from unbraid.files import refuse_overwriting, write_whole

if TYPE_CHECKING:
    from unbraid.evaluation.links import Evaluation, Scores

_HEADINGS = {
    "link_f1": "Link F1",
    "vi": "VI",
    "one_to_one": "1-1",
    "exact_f1": "Exact F1",
    "link_accuracy": "Replies",
    "platform_replies": "Pressed",
    "start_f1": "Starts",
}


class Split(StrEnum):
    train = "train"
    dev = "dev"
    test = "test"
    all = "all"


def evaluate(
    context: Context,
    task: o.TaskName,
    data: Annotated[str, Option(metavar="KIND:PATH", help=o.DATA_KINDS)],
    model: o.TaskModel = None,
    split: Annotated[Split, Option(help="Which part of the data to score.")] = Split.test,
    limit: Annotated[int | None, Option(min=1, metavar="N", help="Score only the first N.")] = None,
    lookahead: o.Lookahead = None,
    single_thread: o.SingleThread = False,
    given: Annotated[
        bool, Option("--given", help="For links, show the replies that the platform recorded.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print the scores as JSON.")] = False,
    predictions: Annotated[
        Path | None, Option(metavar="FILE", help="Write each answer and gold answer here.")
    ] = None,
) -> None:
    """Score a model on labelled chat, beside simple rules."""
    refuse_overwriting(predictions, [data.partition(":")[2]])
    facts: dict[str, Any] = {"task": task.value, "split": split.value}
    if task is o.Task.links:
        result = _links(
            model,
            data,
            split,
            limit=limit,
            lookahead=lookahead,
            single_thread=single_thread,
            given=given,
        )
    else:
        if lookahead is not None or single_thread or given:
            context.fail("--lookahead, --single-thread and --given are for the links task")
        with train_extra(f"the {task} task"):
            from unbraid.tasks import TaskModel
        loaded = TaskModel.from_pretrained(model, task.value)
        result = loaded.evaluate(data, split=split.value, limit=limit)
        facts |= {name: getattr(loaded.config, name) for name in ("graph", "last_edge", "form")}
        facts["oracle"] = loaded.config.last_edge == "gold"
    if predictions:
        write_whole(predictions, "".join(json.dumps(r) + "\n" for r in result.predictions).encode())

    count = len(result.predictions)
    if as_json:
        rules = {name: _rounded(scores) for name, scores in result.rules.items()}
        print(json.dumps(_rounded(result.scores) | facts | {"examples": count, "rules": rules}))
        return
    print(f"{count:,} examples ({split.value} split); scores in percent\n")
    headings = _HEADINGS if task is o.Task.links else {key: key for key in result.scores}
    widths = {key: max(len(heading) + 2, 10) for key, heading in headings.items()}
    print(f"{'':32}" + "".join(heading.rjust(widths[key]) for key, heading in headings.items()))
    title = "model, with an oracle last edge" if facts.get("oracle") else "model"
    for name, scores in {title: result.scores, **result.rules}.items():
        cells = {key: "-" if scores[key] is None else f"{scores[key]:.1f}" for key in headings}
        print(f"{name:32}" + "".join(cell.rjust(widths[key]) for key, cell in cells.items()))
    if (error := result.scores.get("calibration_error")) is not None:
        print(f"\ncalibration error of confidence: {error:.1f} points")
        print(f"and of thread_confidence: {result.scores['thread_calibration_error']:.1f} points")


def _links(model: str | None, data: str, split: Split, **settings: Any) -> "Evaluation":
    from unbraid.datasets import load_links
    from unbraid.evaluation import evaluate_links
    from unbraid.threader import Threader

    if not (channels := load_links(data, split.value)):
        raise InputError(f"{data} has no labels in its {split.value} split; try --split all")
    return evaluate_links(Threader.from_pretrained(model), channels, **settings)


def _rounded(scores: "Scores") -> "Scores":
    return {name: score and round(score, 4) for name, score in scores.items()}
