"""`unbraid predict`."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Context, Option

from unbraid.chat import Message
from unbraid.cli import options as o
from unbraid.errors import train_extra
from unbraid.files import refuse_overwriting, remember_output, write_whole


def predict(
    context: Context,
    task: o.TaskName,
    inputs: o.Inputs,
    model: o.TaskModel = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write the JSON Lines here.")
    ] = None,
    question: Annotated[str | None, Option(metavar="TEXT", help="For qa: what to ask.")] = None,
    candidates: Annotated[
        list[str] | None,
        Option("--candidate", metavar="TEXT", help="For selection: a reply to rank. Repeatable."),
    ] = None,
    speaker: Annotated[
        str | None, Option(metavar="NAME", help="For selection and generation: who replies.")
    ] = None,
    addressee: Annotated[
        str | None, Option(metavar="NAME", help="For generation: who is answered.")
    ] = None,
    channels: o.Channels = None,
    since: o.Since = None,
    until: o.Until = None,
) -> None:
    """Answer a task on any chat, and print JSON Lines. Only generation needs --model."""
    from unbraid.readers import read
    from unbraid.search import Index
    from unbraid.search.database import is_index

    asked = {
        "question": question,
        "candidates": candidates,
        "speaker": speaker,
        "addressee": addressee,
    }
    query = {name: value for name, value in asked.items() if value not in (None, [])}
    refuse_overwriting(output, inputs)
    chat: Iterable[Message] | Index
    if len(inputs) == 1 and is_index(Path(inputs[0])):
        chat = Index(inputs[0], channel=channels, since=since, until=until)
    else:
        chat = read(*inputs, channels=channels or None, since=since, until=until)
    if task is o.Task.links:
        from unbraid.threader import Threader

        if isinstance(chat, Index):
            context.fail("the links task takes an export, and not an index")
        if query:
            context.fail(f"the links task takes no {next(iter(query))}")
        records = [m.to_record() for m in Threader.from_pretrained(model).link(chat)]
    else:
        with train_extra(f"the {task} task"):
            from unbraid.tasks import TaskModel
        records = TaskModel.from_pretrained(model, task.value).predict(chat, **query)

    lines = "".join(json.dumps(record) + "\n" for record in records)
    if output is None or output == Path("-"):
        print(lines, end="")
    else:
        write_whole(output, lines.encode())
        remember_output(output, inputs)
