"""The recipe for a GPU, in its tiny form: a teacher labels an archive, and a student learns it."""

import gzip
import json
import runpy
import sys
from dataclasses import replace
from pathlib import Path

from chats import braided, tiny_recipe

from unbraid import Threader
from unbraid.datasets import load_links
from unbraid.evaluation import evaluate_links
from unbraid.tasks.links import DataSource, LinksRecipe, finetune_links
from unbraid.training.recipes import read_recipe

RECIPES = Path(__file__).parents[2] / "recipes"


def test_a_teacher_labels_an_archive_for_a_student(backbone, labelled_chat, tmp_path, monkeypatch):
    tiny = {
        "backbone": backbone,
        "passes": 1,
        "tokens": {"max_messages": 8, "max_tokens": 128},
        "draft": {"steps": 40, "windows": 8, "learning_rate": 0.01, "mixed_precision": "no"},
        "draft.model.pair_width": 16,
    }
    recipe = read_recipe(LinksRecipe, RECIPES / "teacher.toml", tiny)
    data = (DataSource(source=f"chat:{labelled_chat}", validate=False),)
    finetune_links(replace(recipe, data=data), tmp_path / "teacher")

    chat = braided(300, seed=1)
    pressed = {message.id: message.reply_to for message in chat[::3] if message.reply_to}
    (tmp_path / "archives").mkdir()
    with gzip.open(tmp_path / "archives" / "club.jsonl.gz", "wt") as file:
        for message in chat:
            shown = replace(message, reply_to=pressed.get(message.id), reply_source=None)
            print(json.dumps(shown.to_record()), file=file)
    arguments = [tmp_path / "archives", tmp_path / "taught", "--model", tmp_path / "teacher"]
    monkeypatch.setattr(sys, "argv", ["label_archives.py", *map(str, arguments)])
    runpy.run_path(str(RECIPES / "label_archives.py"), run_name="__main__")

    (taught,) = load_links(f"chat:{tmp_path / 'taught'}", "train")
    ids = [message.id for message in taught.messages]
    assert len(taught.parents) == 280
    kept = {ids[n]: ids[taught.parents[n][0]] for n in taught.pressed}
    assert kept == {child: parent for child, parent in pressed.items() if child in ids[20:]}

    finetune_links(tiny_recipe(tmp_path / "taught", passes=1), tmp_path / "student")
    student = Threader.from_pretrained(tmp_path / "student")
    result = evaluate_links(student, load_links(f"chat:{labelled_chat}", "test"))
    assert result.scores["link_f1"] > result.rules["previous message"]["link_f1"] + 20
