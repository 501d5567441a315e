"""What a run takes from its defaults, and from the model that it starts from."""

import json
import shutil
from dataclasses import replace

import pytest
from chats import braided, tiny_recipe
from tasks_data import settings

from unbraid.errors import TrainingError
from unbraid.models.folder import read_config
from unbraid.pretraining import PretrainRecipe
from unbraid.tasks import TaskModel, finetune
from unbraid.tasks.links import LinksRecipe, finetune_links
from unbraid.trainers.adapting.backbone import onnx_encoder
from unbraid.trainers.supervised.recipe import default_shape
from unbraid.training.recipes import read_recipe

STEPS = {"draft.steps": 1, "refine.steps": 1}


@pytest.mark.parametrize("kind", [LinksRecipe, PretrainRecipe])
def test_a_table_changes_only_the_keys_that_it_has(kind, tmp_path):
    (tmp_path / "recipe.toml").write_text("[refine.model]\ndropout = 0.1")
    shape = replace(default_shape("refine"), dropout=0.1)
    expected = replace(kind(), refine=replace(kind().refine, model=shape))
    assert read_recipe(kind, tmp_path / "recipe.toml") == expected


def test_only_dropout_can_differ_from_the_starting_model(
    tiny_model, labelled_chat, tmp_path, no_export
):
    def train(changes):
        given = {"start_from": str(tiny_model), "data": [{"source": f"chat:{labelled_chat}"}]}
        finetune_links(read_recipe(LinksRecipe, None, given | STEPS | changes), tmp_path)

    with pytest.raises(TrainingError, match="the refine asked for is not that of"):
        train({"refine.model.width": 16})
    train({"refine.model.dropout": 0.1})
    assert read_config(tmp_path).refine == replace(read_config(tiny_model).refine, dropout=0.1)


def test_a_models_own_encoder_goes_with_what_is_trained_from_it(
    backbone, labelled_chat, tmp_path, no_export
):
    start, data = tmp_path / "start", f"chat:{labelled_chat}"
    recipe = tiny_recipe(labelled_chat, passes=1)
    recipe = replace(recipe, draft=replace(recipe.draft, steps=1))
    finetune_links(replace(recipe, backbone=onnx_encoder(backbone, tmp_path).name), start)
    shutil.rmtree(tmp_path / "encoder")

    finetune_links(replace(recipe, backbone=None, start_from=str(start)), tmp_path / "linker")
    changes = {"start_from": start, "graph_model": str(start), "backbone": None, "shape": {}}
    trained = finetune("speaker", data, tmp_path / "task", **settings() | changes)
    answers = trained.predict(braided(9))
    shutil.rmtree(start)

    for name in ("linker", "task"):
        stored = (tmp_path / name / "config.json").read_text()
        assert json.loads(stored)["backbone"] == "./encoder"
        assert str(tmp_path) not in stored
    assert read_config(tmp_path / "linker").backbone == str(tmp_path / "linker/encoder")
    moved = shutil.move(tmp_path / "task", tmp_path / "moved")
    assert TaskModel.from_pretrained(moved).predict(braided(9)) == answers
