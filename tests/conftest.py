import os
from pathlib import Path

import pytest
from chats import braided, save, tiny_recipe
from tasks_data import write_molweni

import unbraid


@pytest.fixture(scope="session")
def labelled_chat(tmp_path_factory):
    return save(braided(700), tmp_path_factory.mktemp("data") / "labelled.jsonl")


@pytest.fixture(scope="session")
def tiny_model(labelled_chat, tmp_path_factory):
    """A trained two-pass model folder. Do not change it."""
    from unbraid.tasks.links import finetune_links

    folder = tmp_path_factory.mktemp("models") / "tiny"
    finetune_links(tiny_recipe(labelled_chat), folder)
    return folder


@pytest.fixture(scope="session")
def threader(tiny_model):
    return unbraid.Threader.from_pretrained(tiny_model)


@pytest.fixture(scope="session")
def fast():
    return unbraid.Threader.from_pretrained("fast")


@pytest.fixture
def public_data():
    if "UNBRAID_DATA" not in os.environ:
        pytest.skip("UNBRAID_DATA is not set")
    return Path(os.environ["UNBRAID_DATA"])


@pytest.fixture
def no_export(monkeypatch):
    """Skip the slow ONNX export in tests of what comes before it."""
    monkeypatch.setattr("unbraid.trainers.storage.export_onnx", lambda *given: given[-1].touch())


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    from backbones import tiny_backbone

    return tiny_backbone(tmp_path_factory.mktemp("backbone"))


@pytest.fixture(scope="session")
def molweni(tmp_path_factory):
    return write_molweni(tmp_path_factory.mktemp("molweni"))
