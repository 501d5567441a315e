import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from chats import braided, save, tiny_recipe
from transformers import BertConfig, BertModel

from unbraid import Threader
from unbraid.datasets import load_links
from unbraid.errors import ModelError, TrainingError
from unbraid.features.config import FeatureConfig
from unbraid.models.backbone import PIECES, SHIPPED, Backbone
from unbraid.models.embedders import load_embedder
from unbraid.models.folder import locate
from unbraid.models.multilingual import StaticVectors
from unbraid.models.transformer import MEANING_WIDTH, TRANSFORMER
from unbraid.nn import Linker
from unbraid.nn.chat_layers import ChatShape
from unbraid.tasks.links import DataSource, finetune_links, load_linker
from unbraid.trainers.encoder.packing import pack_backbone
from unbraid.trainers.encoder.readings import KeptReadings
from unbraid.trainers.encoder.tuning import EncoderRecipe, Tuning, load_chat_layers, tune_encoder
from unbraid.trainers.examples import make_examples
from unbraid.trainers.growing import grow
from unbraid.trainers.objective import all_logits
from unbraid.trainers.text import TextEncoder

RECIPES = Path(__file__).parents[2] / "recipes"
TEXTS = ["is the kiln on?", "", "да", "ok", "窯は熱いですか", "word " * 200, "\ud800", "ok", "no"]
#: Each answer fits one question, and shares no word with it.
EXCHANGES = [
    ("when does it open?", "at nine"),
    ("who has the key?", "my sister"),
    ("where is the clay?", "under the stairs"),
    ("how much was that?", "forty euros"),
]


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    """Chat layers that have learned the exchanges, from chat in which the lag says little."""
    folder, rng = tmp_path_factory.mktemp("tuned"), np.random.default_rng(0)
    chat = [replace(message, reply_to=None) for message in braided(160)]
    for first in range(0, len(chat), 8):
        for place, (question, answer) in zip(rng.permutation(4), EXCHANGES, strict=True):
            asker, helper = chat[first + place], chat[first + 4 + rng.integers(4)]
            asker.text, helper.text, helper.reply_to = question, answer, asker.id
    recipe = EncoderRecipe(
        data={f"chat:{save(chat, folder / 'chat.jsonl')}": 1.0},
        shape=ChatShape(width=16, inner_width=32),
        tuning=Tuning(steps=40, windows=2, window_length=16, learning_rate=3e-3),
    )
    tune_encoder(recipe, folder / "run")
    return folder / "run" / "encoder"


def test_the_transformer_knows_a_translation_from_a_sentence_with_the_same_words():
    texts = ["The dog bit the postman", "Der Hund hat den Briefträger gebissen", "The post is late"]
    english, german, other = load_embedder(TRANSFORMER).embed(texts)
    # These are what the full-size model gives.
    assert [english @ german, english @ other] == pytest.approx([0.771, 0.212], abs=0.03)


def test_a_vector_is_the_same_whatever_is_beside_it(tuned):
    embedder = load_embedder(str(tuned), threads=2)
    alone = np.concatenate([embedder.embed([text]) for text in TEXTS])
    np.testing.assert_array_equal(embedder.embed(TEXTS), alone)
    np.testing.assert_array_equal(alone[:, :MEANING_WIDTH], load_embedder(TRANSFORMER).embed(TEXTS))
    assert embedder.embed([]).shape == (0, embedder.width)


def test_a_packed_backbone_gives_what_its_source_does(tmp_path):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 2}
    model = BertModel(BertConfig(vocab_size=250_002, num_hidden_layers=2, **sizes)).eval()
    pack_backbone(model, SHIPPED / PIECES, tmp_path, tap=1)
    packed = Backbone(tmp_path)
    for text, reading in zip(TEXTS, packed.read(TEXTS), strict=True):
        with torch.no_grad():
            found = model(torch.tensor(packed.tokenise(text))[None], output_hidden_states=True)
        meaning, states = found.last_hidden_state[0].mean(0), found.hidden_states[1][0]
        assert torch.cosine_similarity(meaning, torch.tensor(reading.meaning), 0) > 0.99
        assert torch.cosine_similarity(states, torch.tensor(reading.states).float()).min() > 0.98
    (tmp_path / PIECES).write_bytes(b"cut")
    with pytest.raises(ModelError, match="damaged"):
        Backbone(tmp_path)


def test_chat_layers_in_int8_give_what_they_do_in_torch(tuned):
    readings = Backbone().read(TEXTS)
    with torch.no_grad():
        parts = load_chat_layers(tuned)(
            [torch.tensor(reading.states) for reading in readings],
            torch.tensor(np.stack([reading.meaning for reading in readings])),
            torch.tensor(StaticVectors().embed(TEXTS)),
        )
    vectors = torch.tensor(load_embedder(str(tuned)).embed(TEXTS))
    found = vectors[:, MEANING_WIDTH:][:, :128], vectors[:, -128:-64], vectors[:, -64:]
    for part, expected in zip(found, parts, strict=True):
        assert torch.cosine_similarity(part, expected).min() > 0.995


def test_tuning_teaches_which_text_answers_which(tuned):
    questions, answers = map(load_embedder(str(tuned)).embed, zip(*EXCHANGES, strict=True))
    assert (answers[:, -128:-64] @ questions[:, -64:].T).argmax(1).tolist() == [0, 1, 2, 3]


def test_kept_readings_are_the_backbones_own_and_are_not_read_again(tmp_path, monkeypatch):
    kept = KeptReadings(tmp_path / "readings.db")
    first = kept.read(TEXTS)
    monkeypatch.setattr(kept, "_session", None)
    for before, after in zip(first, kept.read(TEXTS), strict=True):
        assert all(map(np.array_equal, before, after))


def test_a_grown_linker_starts_where_the_old_one_was(labelled_chat):
    old, config = load_linker(locate("accurate"))
    features = replace(
        config.features,
        vector_start=5,
        pair_cues=("fit", *config.features.pair_cues),
        text_cues=("en_you", *config.features.text_cues),
        graph_cues=(*config.features.graph_cues, "thread_fit"),
    )
    wider = replace(config, features=features, vector_width=config.vector_width + 5 + 128)
    grow(new := Linker(wider), wider, old, config)

    class Padded:
        def embed(self, texts):
            vectors = load_embedder(config.backbone).embed(texts)
            return np.pad(vectors, ((0, 0), (5, 128)), constant_values=0.1)

    def refined(linker, embedder, features):
        chat = load_links(f"chat:{labelled_chat}", "dev")
        examples = make_examples(chat, TextEncoder(embedder), features)
        chances = all_logits(linker.eval().draft, examples).softmax(-1).numpy()
        return all_logits(linker.refine, examples.drafted(chances, features)).sort().values

    expected = refined(old, load_embedder(config.backbone), config.features)
    torch.testing.assert_close(refined(new, Padded(), features), expected, atol=1e-3, rtol=1e-5)


def test_a_linker_cannot_grow_from_one_of_other_shapes(labelled_chat, tmp_path):
    with pytest.raises(TrainingError, match="other shapes"):
        finetune_links(tiny_recipe(labelled_chat, grow_from="fast"), tmp_path)


def test_a_linker_keeps_its_chat_layers_in_its_own_folder(tuned, labelled_chat, tmp_path):
    layers = shutil.copytree(tuned, tmp_path / "layers" / "encoder")
    features = FeatureConfig(vector_start=MEANING_WIDTH, pair_cues=("lag", "fit"))
    recipe = tiny_recipe(labelled_chat, backbone=str(layers), passes=1, features=features)
    short = save(braided(40), tmp_path / "short.jsonl")
    finetune_links(replace(recipe, data=(DataSource(source=f"chat:{short}"),)), tmp_path / "model")
    shutil.rmtree(layers)
    assert len(list(Threader.from_pretrained(tmp_path / "model").link(braided(5)))) == 5
