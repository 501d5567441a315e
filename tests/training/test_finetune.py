import errno
import json
import os
import threading
from dataclasses import replace

import numpy as np
import pytest
import torch
from chats import braided, save, tiny_recipe
from filelock import FileLock
from safetensors.torch import load_file

from unbraid import Threader
from unbraid.chat.identity import without_links
from unbraid.datasets import load_links
from unbraid.errors import OutputError, TrainingError
from unbraid.evaluation import evaluate_links
from unbraid.models.embedders import HashedWords
from unbraid.models.runner import OnnxModel
from unbraid.tasks.links import LinksRecipe, finetune_links, load_linker
from unbraid.threader.channel import Channel
from unbraid.trainers.examples import make_examples
from unbraid.trainers.objective import LinkObjective, all_logits
from unbraid.trainers.text import TextEncoder
from unbraid.training.recipes import read_recipe


def after_batches(count, action, monkeypatch):
    batch, calls = LinkObjective.batch, iter(range(10**6))

    def patched(self, rng, number):
        drawn = batch(self, rng, number)
        return action(drawn) if next(calls) == count else drawn

    monkeypatch.setattr(LinkObjective, "batch", patched)
    return calls


def interrupt(_):
    raise KeyboardInterrupt


def test_training_beats_every_rule(threader, labelled_chat):
    result = evaluate_links(threader, load_links(f"chat:{labelled_chat}", "test"))
    assert result.scores["link_f1"] > max(rule["link_f1"] for rule in result.rules.values()) + 5


def test_start_odds_make_a_linker_start_more_threads(labelled_chat, tmp_path):
    def starts(odds):
        recipe = tiny_recipe(labelled_chat, passes=1)
        data = (replace(recipe.data[0], start_odds=odds),)
        finetune_links(replace(recipe, data=data), folder := tmp_path / str(odds))
        linked = Threader.from_pretrained(folder).link(braided(200, seed=1), ignore_replies=True)
        return sum(message.reply_to is None for message in linked)

    assert starts(20.0) > 1.5 * starts(0.05)


@pytest.mark.parametrize("length", [1, 2, 300])
def test_onnx_equals_torch(tiny_model, monkeypatch, length):
    linker, run, checked = load_linker(tiny_model)[0], OnnxModel.run, set()

    def compared(self, name, inputs):
        logits = run(self, name, inputs)
        with torch.no_grad():
            expected = linker.passes[name](
                {k: torch.tensor(v)[None] for k, v in inputs._asdict().items()}
            )[0]
        np.testing.assert_allclose(logits, expected, atol=1e-4, rtol=1e-6)
        checked.add(name)
        return logits

    monkeypatch.setattr(OnnxModel, "run", compared)
    list(Threader.from_pretrained(tiny_model).link(braided(length), ignore_replies=True))
    assert checked == {"draft", "refine"}


def test_training_sees_what_run_time_sees(tiny_model, threader, labelled_chat, monkeypatch):
    (channel,) = load_links(f"chat:{labelled_chat}", "all")
    linker, config = load_linker(tiny_model)
    examples = make_examples([channel], TextEncoder(HashedWords()), config.features)
    examples = examples.drafted(
        all_logits(linker.draft, examples).softmax(-1).numpy(), config.features
    )
    expected = (all_logits(linker.refine, examples) / config.decoding.temperature).softmax(-1)

    score, seen = Channel.score, []
    monkeypatch.setattr(Channel, "score", lambda *a: seen.append(score(*a)) or seen[-1])
    list(threader.link(map(without_links, channel.messages)))
    found = np.concatenate([probabilities for _, probabilities in seen])
    # Training keeps its cues in half precision, which can reorder a shortlist's near ties.
    assert np.mean(np.abs(found.max(1) - expected.numpy().max(1)) < 0.01) > 0.99
    lags, rows = np.concatenate([lags for lags, _ in seen]), np.arange(len(found))
    trained = examples.pairs.lags[rows, expected.numpy().argmax(1)]
    assert np.mean(lags[rows, found.argmax(1)] == trained) > 0.99


@pytest.mark.parametrize(("stop", "left"), [(20, 65), (75, 10)], ids=["draft", "refine"])
def test_a_resumed_run_equals_an_unbroken_one(
    tiny_model, labelled_chat, tmp_path, monkeypatch, no_export, stop, left
):
    calls = after_batches(stop, interrupt, monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        finetune_links(tiny_recipe(labelled_chat), tmp_path)
    assert not (tmp_path / "config.json").exists()
    finetune_links(tiny_recipe(labelled_chat), tmp_path)
    assert next(calls) == stop + 1 + left
    resumed, unbroken = (folder / "model.safetensors" for folder in (tmp_path, tiny_model))
    assert resumed.read_bytes() == unbroken.read_bytes()


def test_batches_prepared_ahead_change_nothing(
    tiny_model, labelled_chat, tmp_path, monkeypatch, no_export
):
    plain, threads = tiny_recipe(labelled_chat), []
    ahead = {name: replace(getattr(plain, name), prefetch=True) for name in ("draft", "refine")}
    after_batches(20, interrupt, monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        finetune_links(replace(plain, draft=ahead["draft"]), tmp_path)
    batch = LinkObjective.batch
    monkeypatch.setattr(
        LinkObjective, "batch", lambda *a: threads.append(threading.current_thread()) or batch(*a)
    )
    finetune_links(replace(plain, **ahead), tmp_path)
    # Of 65 steps, five are the first after a start or a checkpoint.
    assert (len(threads), threads.count(threading.main_thread())) == (65, 5)
    resumed, unbroken = (folder / "model.safetensors" for folder in (tmp_path, tiny_model))
    assert resumed.read_bytes() == unbroken.read_bytes()


def test_changed_settings_or_data_are_refused(tiny_model, labelled_chat, tmp_path):
    with pytest.raises(TrainingError, match=r"other data or settings \(seed\)"):
        finetune_links(tiny_recipe(labelled_chat, seed=1), tiny_model)
    with pytest.raises(TrainingError, match=r"other data or settings \(labels\)"):
        finetune_links(tiny_recipe(save(braided(700, seed=1), tmp_path / "c.jsonl")), tiny_model)


def test_a_folder_in_use_or_with_other_files_is_refused(tiny_model, labelled_chat, tmp_path):
    with FileLock(tiny_model / "training/lock"), pytest.raises(TrainingError, match="another run"):
        finetune_links(tiny_recipe(labelled_chat), tiny_model)
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(TrainingError, match="not empty"):
        finetune_links(tiny_recipe(labelled_chat), tmp_path)


def test_a_non_finite_loss_keeps_the_last_checkpoint(labelled_chat, tmp_path, monkeypatch):
    after_batches(17, lambda batch: batch | {"cues": batch["cues"] * torch.nan}, monkeypatch)
    with pytest.raises(TrainingError, match="not finite at step 18"):
        finetune_links(tiny_recipe(labelled_chat), tmp_path)
    saved = load_file(tmp_path / "training/draft/checkpoint.safetensors")
    assert all(tensor.isfinite().all() for tensor in saved.values())


def test_a_full_disk_keeps_the_last_checkpoint(
    tiny_model, labelled_chat, tmp_path, monkeypatch, no_export
):
    def fill(batch):
        patch.setattr(os, "fsync", full)
        return batch

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OutputError, match="No space left"):
        after_batches(20, fill, patch)
        finetune_links(tiny_recipe(labelled_chat), tmp_path)
    assert not list(tmp_path.rglob("*.part"))
    finetune_links(tiny_recipe(labelled_chat), tmp_path)
    resumed, unbroken = (folder / "model.safetensors" for folder in (tmp_path, tiny_model))
    assert resumed.read_bytes() == unbroken.read_bytes()


def test_training_goes_on_from_a_model(tiny_model, labelled_chat, tmp_path, no_export):
    recipe = tiny_recipe(labelled_chat, start_from=str(tiny_model), passes=1)
    finetune_links(replace(recipe, draft=replace(recipe.draft, steps=1)), tmp_path)
    before, after = (load_file(f / "model.safetensors") for f in (tiny_model, tmp_path))
    assert 0 < max((after[name] - before[name]).abs().max() for name in after) < 0.02
    assert json.loads((tmp_path / "config.json").read_text())["refine"] is None


def test_a_model_folder_has_logs_and_no_paths(tiny_model):
    assert list(tiny_model.glob("training/refine/events.out.tfevents.*"))
    for file in filter(lambda path: path.is_file(), tiny_model.iterdir()):
        assert b"site-packages" not in file.read_bytes()
        assert str(tiny_model.parent.parent).encode() not in file.read_bytes()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sede = 1", "unknown key sede"),
        ("[draft]\nsteps = 'many'", "draft.steps: Expected `int.*got `str`"),
        ("[draft.model]\nwidth = 7", "draft.model: width must be a multiple"),
        ("[[data]]\nweight = 1", r"data\[0\]: .*missing .*`source`"),
        ("[[data]]\nsource = 'a'\nwieght = 1", r"unknown key data\[0\].wieght; the keys are"),
        ("[refine.model]\ndropuot = 0.1", "unknown key refine.model.dropuot"),
        ("draft = 3", "draft: Expected `object`"),
        ("seed = ", "recipe.toml"),
    ],
)
def test_a_wrong_recipe_names_its_fault(tmp_path, text, cause):
    (tmp_path / "recipe.toml").write_text(text)
    with pytest.raises(TrainingError, match=cause):
        read_recipe(LinksRecipe, tmp_path / "recipe.toml")
