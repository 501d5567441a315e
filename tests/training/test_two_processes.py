"""Run as a script, this file is what each of the two processes does."""

import json
import sys
from pathlib import Path

import pytest
import torch
from accelerate import PartialState
from chats import braided, save, tiny_recipe
from launch import in_two_processes
from safetensors.torch import load_file, save_file
from tasks_data import rooms, settings

from unbraid import datasets, tasks
from unbraid.models.embedders import HashedWords
from unbraid.pretraining import pretrain
from unbraid.tasks.common.task import Task
from unbraid.tasks.links import finetune_links, load_linker
from unbraid.trainers import objective, storage
from unbraid.trainers.emvi import chunk
from unbraid.trainers.emvi.recipe import PretrainRecipe
from unbraid.trainers.examples import make_examples
from unbraid.trainers.text import TextEncoder
from unbraid.training.recipes import read_recipe


def dev_logits(folder):
    linker, config = load_linker(folder / "linker")
    channels = datasets.load_links(f"chat:{folder}/chat.jsonl", "all")
    examples = make_examples(channels, TextEncoder(HashedWords()), config.features)
    return objective.scored_logits(linker.draft, examples)[0]


def small_chunk():
    parts = [(braided(30, seed=n), 30) for n in range(5)]
    made = chunk.make_chunk(parts, TextEncoder(HashedWords()), PretrainRecipe())
    cues = made.pairs.cues * (made.pairs.lags >= 0)[..., None]
    columns = {"prior": made.prior, "cues": cues, "following": made.following}
    return {name: torch.tensor(column) for name, column in columns.items()}


def counted(owner, name, size):
    """Return a list that gets the size of each call of a function."""
    original, sizes = getattr(owner, name), []

    def counting(*arguments, **options):
        sizes.append(size(*arguments))
        return original(*arguments, **options)

    setattr(owner, name, counting)
    return sizes


def work(folder):
    storage.export_onnx = lambda *arguments: arguments[-1].touch()
    data, done = f"chat:{folder}/chat.jsonl", {}

    finetune_links(tiny_recipe(folder / "chat.jsonl"), folder / "linker")
    index = PartialState().process_index
    PartialState().wait_for_everyone()
    done["blocks"] = counted(objective, "moved", lambda *_: 1)
    tensors = {"logits": dev_logits(folder)}

    done["answers"] = counted(Task, "answers", lambda task, corpus, examples: len(examples))
    chosen = settings(steps=4, graph="gold") | {"training.dev_limit": 21}
    model = tasks.finetune("speaker", data, folder / "speaker", **chosen)
    tensors |= {f"speaker.{name}": t for name, t in model._task.state_dict().items()}

    done["channels"] = counted(chunk, "_described", len)
    tensors |= small_chunk()
    done = {name: sum(sizes) for name, sizes in done.items()}

    messages = iter(rooms(15))
    small = {"backbone": "hashed", "passes": 0, "corpus.chunks": 1, "m_step.steps": 2}
    pretrain(messages, folder / "emvi", read_recipe(PretrainRecipe, None, small))
    done["unread"] = len(list(messages))
    (folder / f"{index}.json").write_text(json.dumps(done))
    save_file(tensors, folder / f"{index}.safetensors")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("processes")
    save(braided(900), folder / "chat.jsonl")
    in_two_processes(__file__, folder)
    return folder


def test_each_process_does_only_its_share(folder):
    assert [json.loads((folder / f"{n}.json").read_text()) for n in (0, 1)] == [
        {"blocks": 2, "answers": 10, "channels": 2, "unread": 0},
        {"blocks": 2, "answers": 11, "channels": 3, "unread": 300},
    ]


def test_the_shares_add_up_to_what_one_process_finds(folder):
    first, second = (load_file(folder / f"{n}.safetensors") for n in (0, 1))
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    alone = small_chunk() | {"logits": dev_logits(folder)}
    torch.testing.assert_close({name: first[name] for name in alone}, alone)


def test_the_saved_task_model_is_the_one_that_both_trained(folder):
    trained = load_file(folder / "1.safetensors")
    saved = load_file(folder / "speaker/model.safetensors")
    assert saved
    assert all(tensor.equal(trained[f"speaker.{name}"]) for name, tensor in saved.items())


if __name__ == "__main__":
    work(Path(sys.argv[1]))
