"""Every trainer follows the cues, window and sentence vectors of the model that it starts from."""

from dataclasses import replace

import pytest
from chats import braided, save, tiny_recipe
from tasks_data import rooms, settings

from unbraid.adapting import AdaptRecipe, adapt
from unbraid.errors import TrainingError
from unbraid.features.config import FeatureConfig
from unbraid.models.embedders import HashedWords
from unbraid.models.folder import read_config
from unbraid.pretraining import PretrainRecipe, pretrain
from unbraid.tasks import TaskModel, finetune
from unbraid.tasks.links import Stage, finetune_links
from unbraid.trainers import storage
from unbraid.trainers.adapting import targets
from unbraid.trainers.emvi.recipe import MStepConfig

OTHER = FeatureConfig(
    window=6,
    n_candidates=5,
    n_shortlisted=3,
    history_cues=("gap", "follows_self"),
    text_cues=("words", "asks", "addresses"),
    pair_cues=("lag", "mine", "overlap", "i_name_them"),
    start_cues=("start",),
    relations=("same_thread",),
)
SHORT = {"draft": Stage(steps=2), "refine": Stage(steps=2)}


@pytest.fixture(scope="module")
def other(labelled_chat, tmp_path_factory):
    folder = tmp_path_factory.mktemp("other")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(HashedWords, "width", 300)
        patch.setattr(storage, "export_onnx", lambda *given: given[-1].touch())
        finetune_links(tiny_recipe(labelled_chat, features=OTHER, **SHORT), folder)
        yield str(folder)


def test_a_linker_goes_on_with_them(other, labelled_chat, tmp_path):
    recipe = tiny_recipe(labelled_chat, start_from=other, **SHORT)
    with pytest.raises(TrainingError, match="the features asked for"):
        finetune_links(replace(recipe, features=FeatureConfig()), tmp_path)
    finetune_links(recipe, tmp_path)
    assert (read_config(tmp_path).features, read_config(tmp_path).vector_width) == (OTHER, 300)


def test_adapt_measures_with_them(other, tmp_path, monkeypatch):
    monkeypatch.setattr(targets, "MStepConfig", lambda **_: MStepConfig(steps=2))
    result = adapt(braided(1_050), tmp_path, AdaptRecipe(start_from=other, **SHORT))
    assert 0 < result.comparisons["known"].after <= 100
    assert read_config(tmp_path).features == OTHER


def test_pretraining_takes_them_from_its_recipe(other, tmp_path):
    recipe = PretrainRecipe(backbone="hashed", features=OTHER, m_step=MStepConfig(steps=2), **SHORT)
    pretrain(braided(250), tmp_path, recipe)
    assert read_config(tmp_path).features == OTHER


@pytest.mark.parametrize("name", ["speaker", "newcomer"])
@pytest.mark.parametrize("role", ["start_from", "graph_model"])
def test_a_task_model_keeps_them(other, tmp_path, name, role):
    data = f"chat:{save(rooms(), tmp_path / 'rooms.jsonl')}"
    changes = {role: other, "graph": "predicted", "last_edge": "predicted", "shape": {}}
    trained = finetune(name, data, tmp_path / "model", **settings(**changes))
    loaded = TaskModel.from_pretrained(tmp_path / "model")
    assert loaded.config.predictor.features == OTHER
    assert (loaded.config.features == OTHER) == (role == "start_from")
    assert loaded.predict(braided(20)) == trained.predict(braided(20)) != []
