"""The public way to train, score and use a task model."""

import inspect
import logging
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

from accelerate import PartialState

from unbraid import datasets
from unbraid.chat import Message
from unbraid.chat.identity import identify
from unbraid.datasets.chat import label_channels
from unbraid.errors import InputError, ModelError, TrainingError
from unbraid.evaluation import Evaluation
from unbraid.models.folder import SHIPPED_TASKS, locate, read_fields, read_settings
from unbraid.search import Index
from unbraid.tasks.common.config import TaskConfig
from unbraid.tasks.common.corpus import TaskCorpus
from unbraid.tasks.common.start import task_recipe
from unbraid.tasks.common.task import Record, Task
from unbraid.tasks.common.train import train_task
from unbraid.tasks.generation import Generation
from unbraid.tasks.newcomer import Newcomer
from unbraid.tasks.parsing import Parsing
from unbraid.tasks.pointing import Addressee, Speaker
from unbraid.tasks.qa import QuestionAnswering
from unbraid.tasks.selection import Selection
from unbraid.tasks.squad import DEFAULT_READER, SquadReader, is_span_reader
from unbraid.training.storage import load_weights, saved_token_encoder

TASKS: dict[str, type[Task]] = {
    "addressee": Addressee,
    "speaker": Speaker,
    "selection": Selection,
    "parsing": Parsing,
    "qa": QuestionAnswering,
    "newcomer": Newcomer,
    "generation": Generation,
}

logger = logging.getLogger("unbraid")


class TaskModel:
    """A trained model for one of `TASKS`. Get one from `finetune` or `from_pretrained`."""

    def __init__(self, task: Task) -> None:
        self._task = task.eval()

    @property
    def config(self) -> TaskConfig:
        return self._task.config

    @classmethod
    def from_pretrained(
        cls, model: str | os.PathLike[str] | None = None, task: str | None = None
    ) -> Self:
        """Load a model, onto a GPU if there is one.

        Args:
            model: A folder, a hub id, or a task's name for the model that needs no training. For
                `qa` it may also be any SQuAD reader.
            task: What it must be for. With no `model`, this task's ready model is loaded.
        """
        if model is None or (model in TASKS and not Path(model).is_dir()):
            model = _ready_model(str(model or task))
        if is_span_reader(folder := locate(model)) and task in (None, "qa"):
            logger.info("answering with the SQuAD reader %s", model)
            return cls(SquadReader(folder, os.fspath(model)).to(PartialState().device))
        fields = read_fields(folder)
        name = task or fields.get("task")
        if name not in TASKS:
            raise ModelError(f"{model} is for {name!r}, which is not one of {', '.join(TASKS)}")
        if TASKS[name].needs_tokens and fields.get("encoder") == "message":
            raise ModelError(f"{name} needs token states, and {model} is a message model")
        config = read_settings(folder, TaskConfig, name)
        loaded = TASKS[name](config, saved_token_encoder(folder, config, config.token_config))
        load_weights(loaded, folder, config)
        return cls(loaded.to(PartialState().device))

    def predict(self, messages: Iterable[Message] | Index, **query: Any) -> list[Record]:
        """Answer on any chat. The whole of it is held in memory, but by qa, which indexes it.

        Args:
            messages: For qa, an `Index` of them will do, and is far quicker.
            query: `question` for qa; `candidates` and `speaker` for selection; `speaker` and
                `addressee` for generation.
        """
        known = list(inspect.signature(self._task.predict).parameters)[1:]
        if unknown := [name for name in query if name not in known]:
            raise InputError(f"the {self.config.task} task takes no {unknown[0]}")
        if self.config.task == "qa":
            return self._task.predict(messages, **query)
        if isinstance(messages, Index):
            raise InputError(f"the {self.config.task} task takes an export, and not an index")
        if not (channels := label_channels(identify(messages))):
            raise InputError("the chat has no messages")
        return self._task.predict(channels, **query)

    def evaluate(self, data: str, *, split: str = "test", limit: int | None = None) -> Evaluation:
        """Score one split of `KIND:PATH`, or its first `limit` examples, beside simple rules."""
        task = self._task

        def part(name: str) -> TaskCorpus | None:
            channels = datasets.load(data, name)
            return task.corpus(channels) if channels else None

        if (corpus := part(split)) is None:
            raise InputError(f"{data} has no {split} split; try --split all")
        if not (examples := task.examples(corpus)[:limit]):
            raise InputError(f"{data} has no examples: {self.config.task} needs {task.needs}")
        records = task.ask(corpus, examples)
        rules = task.rules(corpus, examples, lambda: part("train"))
        return Evaluation(
            task.score(examples, records),
            {name: task.score(examples, answers) for name, answers in rules.items()},
            [
                task.channel_and_id(corpus, example) | record | {"gold": task.gold(corpus, example)}
                for example, record in zip(examples, records, strict=True)
            ],
        )


def _ready_model(task: str) -> str | Path:
    if task not in TASKS:
        raise ModelError(f"give a model, or one of the tasks {', '.join(TASKS)}")
    if task == "generation":
        raise ModelError(
            "no model is shipped for generation: train one with "
            "`unbraid finetune generation --data chat:EXPORT -o DIR`, and give --model DIR"
        )
    return DEFAULT_READER if task == "qa" else SHIPPED_TASKS[task]


def finetune(
    task: str,
    data: str | Sequence[str] | None,
    output: str | os.PathLike[str],
    *,
    config: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> TaskModel:
    """Train a model, and write its folder. Run again on the same folder, it resumes.

    Args:
        data: One `KIND:PATH` or several, or None for those of the recipe.
        config: A recipe in TOML.
        settings: Values that override it, as in `graph="gold"` or `training={"steps": 100}`.
    """
    if task not in TASKS:
        raise TrainingError(f"the task must be one of {', '.join(TASKS)}, not {task!r}")
    settings["data"] = [data] if isinstance(data, str) else data
    if settings.get("start_from") is not None:
        settings["start_from"] = os.fspath(settings["start_from"])
    recipe = task_recipe(TASKS[task], task, config, settings)
    if not recipe.data:
        raise TrainingError("no data: give --data KIND:PATH, or data in the recipe")
    train, dev = datasets.load_for_training(map(os.path.expandvars, recipe.data))
    return TaskModel(train_task(TASKS[task], recipe, train, dev, output))
