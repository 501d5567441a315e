import json
import shutil
import zlib
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest

import unbraid
from unbraid import Message, ModelError, Threader
from unbraid.errors import DownloadError
from unbraid.models.embedders import MINILM, load_embedder
from unbraid.models.folder import SHIPPED, locate

ROOT = Path(__file__).parents[2]
CHAT = [
    Message("ana", "does anyone know why my printer says it is offline?"),
    Message("bo", "hi all, how do I resize an encrypted partition?"),
    Message("cy", "ana: is the printer on usb or on the network?"),
    Message("dee", "bo: boot from a live stick first, then run cryptsetup resize"),
    Message("ana", "usb"),
]


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(locate("fast"), tmp_path / "model")


@pytest.fixture
def offline(monkeypatch):
    def fail(*arguments, **options):
        raise ConnectionError("no route")

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *a, **k: None)
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", fail)


@pytest.mark.parametrize("name", [None, *SHIPPED])
def test_a_shipped_model_threads_a_plain_case_offline(offline, name):
    linked = Threader.from_pretrained(name).link(CHAT)
    assert [m.reply_to for m in linked] == [None, None, "0", "1", "2"]


@pytest.mark.parametrize("name", [MINILM, "multilingual-chat"])
def test_a_sentence_vector_does_not_depend_on_its_neighbours(name):
    try:
        embedder, texts = load_embedder(name), [m.text for m in CHAT]
    except DownloadError as error:
        pytest.skip(str(error))
    np.testing.assert_array_equal(embedder.embed(texts)[-1], embedder.embed(texts[-1:])[0])


def test_an_encoder_that_cannot_be_downloaded_is_named(offline, copy):
    edit_config(copy, backbone=MINILM)
    with pytest.raises(ModelError, match=r"cannot download .* no route"):
        Threader.from_pretrained(copy)


def test_a_hub_id_is_downloaded(copy, monkeypatch):
    folders = {"someone/linker": copy}
    monkeypatch.setattr(huggingface_hub, "model_info", lambda *_, **__: None)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda name, **_: folders[name])
    assert locate("someone/linker") == copy


def test_the_shipped_models_are_small_and_have_cards():
    # The wheel must stay under 95 MB, and the code takes one of those.
    files = filter(Path.is_file, locate("fast").parent.rglob("*"))
    assert sum(len(zlib.compress(file.read_bytes(), 1)) for file in files) < 94e6
    assert all("Kummerfeld" in (locate(name) / "README.md").read_text("utf-8") for name in SHIPPED)


@pytest.mark.parametrize("name", SHIPPED)
def test_the_shipped_recipes_describe_the_shipped_models(name):
    from unbraid.tasks.links import LinksRecipe, load_linker
    from unbraid.training.recipes import read_recipe

    recipe = read_recipe(LinksRecipe, ROOT / "recipes" / f"{name}.toml")
    config = load_linker(locate(name))[1]
    assert (Path(recipe.backbone).name, recipe.draft.model, recipe.refine.model) == (
        Path(config.backbone).name,
        config.draft,
        config.refine,
    )
    assert recipe.features == config.features


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda f: (f / "config.json").unlink(), "has no config.json"),
        (lambda f: (f / "config.json").write_text("{"), "config.json is damaged"),
        (lambda f: (f / "config.json").write_text("[]"), "not an unbraid model"),
        (lambda f: (f / "draft.onnx").write_bytes(b"x"), "draft.onnx is damaged"),
        (lambda f: (f / "draft.onnx").unlink(), "cannot read draft.onnx"),
        (lambda f: edit_config(f, format_version=99, novelty=1), "version 99, newer"),
        (lambda f: edit_config(f, vector_width="wide"), "vector_width: Expected `int`"),
        (lambda f: edit_config(f, vector_width=3), "do not fit"),
        (shutil.rmtree, "no model"),
    ],
)
def test_a_damaged_model_names_the_cause(copy, damage, cause):
    damage(copy)
    with pytest.raises(unbraid.ModelError, match=cause):
        Threader.from_pretrained(copy)
