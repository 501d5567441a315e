import json
import random
import shutil
from dataclasses import replace

import numpy as np
import pytest
from chats import FILLER, NAMES, braided

from unbraid import Message, Threader
from unbraid.adapting import AdaptRecipe, adapt
from unbraid.datasets.chat import label_channels
from unbraid.errors import TrainingError
from unbraid.evaluation import evaluate_links
from unbraid.features.rows import MessageRows
from unbraid.models.embedders import load_embedder
from unbraid.models.folder import locate, read_config
from unbraid.models.runner import load_model
from unbraid.nn.graph_predictor import IMPOSSIBLE
from unbraid.tasks.links import Stage, load_linker
from unbraid.threader.given import CHATTER_SIZE
from unbraid.trainers.adapting import run
from unbraid.trainers.adapting.backbone import with_encoder
from unbraid.trainers.adapting.bias import estimate_bias
from unbraid.trainers.adapting.evidence import find_evidence
from unbraid.trainers.adapting.targets import log_chances
from unbraid.trainers.encoder.tuning import Tuning
from unbraid.trainers.examples import make_examples
from unbraid.trainers.text import TextEncoder


def forum(count, known, seed=0):
    """A habit that no shipped model has: everyone answers a channel's opening message."""
    rng = random.Random(seed)
    return [
        Message(
            speaker,
            " ".join(rng.sample(FILLER, 3)),
            channel=channel,
            id=turn,
            reply_to=0 if turn and rng.random() < known else None,
        )
        for channel in range(count)
        for turn, speaker in enumerate(rng.choices(NAMES, k=10))
    ]


def recipe(steps, **changes):
    draft = Stage(steps=steps, learning_rate=3e-3, thread_loss=0.0, windows=4)
    return AdaptRecipe(start_from="fast", draft=draft, **changes)


def accuracy(model):
    unseen = label_channels(forum(10, known=1, seed=1))
    result = evaluate_links(Threader.from_pretrained(model), unseen, single_thread=True)
    return result.scores["link_accuracy"]


def is_fast(folder):
    names = ("config.json", "draft.onnx", "model.safetensors")
    return all((folder / n).read_bytes() == (locate("fast") / n).read_bytes() for n in names)


def test_a_few_known_replies_teach_a_communitys_habit(tmp_path):
    result = adapt(forum(110, known=0.25), tmp_path, recipe(60))
    assert result.adapted
    assert accuracy(tmp_path) > accuracy("fast") + 25
    measured = json.loads((tmp_path / "report.json").read_text())["comparisons"]["known"]
    assert f"{measured['before']:.1f}% right before" in (tmp_path / "README.md").read_text()


def test_adapting_best_tunes_its_vectors_too_and_keeps_no_reading_of_the_text(tmp_path):
    tuned = replace(
        recipe(40, em_weight=0.0),
        start_from="best",
        refine=Stage(steps=10, learning_rate=3e-3, thread_loss=0.0, windows=2),
        vectors=Tuning(steps=3, windows=2, window_length=10),
    )
    assert adapt(forum(110, known=0.25), tmp_path, tuned).adapted
    assert accuracy(tmp_path) > accuracy("best") + 25
    before, after = (
        load_model(locate(model)).encode(["ok"], ["ok"]) for model in ("best", tmp_path)
    )
    assert not np.allclose(before.vectors, after.vectors, atol=1e-3)
    assert not list(tmp_path.rglob("readings.db*"))


def test_a_language_models_labels_teach_and_do_not_count_as_recorded_replies(tmp_path):
    chat = forum(300, known=0)
    for message in chat[:600]:
        message.reply_to, message.reply_source = None if message.id == "0" else "0", "given"
        message.meta["linked_by"] = "llm"
    chat[5].reply_to = None
    result = adapt(chat, tmp_path, recipe(60, em_weight=0.0))
    assert result.adapted
    assert accuracy(tmp_path) > accuracy("fast") + 25
    assert result.biases["known"] == (0, IMPOSSIBLE)


@pytest.fixture
def known_lags(monkeypatch):
    """Return a function that gives the lags that each labelled row may have. 0 starts a thread."""
    monkeypatch.setattr(run, "FEWEST_MESSAGES", 1)

    def find(chat, single_thread=False):
        channels, config = run._channels(chat, single_thread), read_config(locate("fast"))
        evidence = find_evidence(
            channels,
            load_embedder(config.backbone),
            config.features,
            single_thread=single_thread,
            seed=0,
        )
        lags, gold = evidence.examples.pairs.lags, evidence.examples.labels.gold
        return {row: lags[row][gold[row]].tolist() for row in evidence.known.nonzero()[0].tolist()}

    return find


@pytest.mark.parametrize(("thread", "of_first"), [("101", {}), ("keys", {1: [0]})])
def test_a_threads_root_is_no_example_of_a_start(known_lags, thread, of_first):
    threads = None, thread, None, thread
    chat = [Message(NAMES[n], "hello", id=100 + n, thread=each) for n, each in enumerate(threads)]
    assert known_lags(chat) == of_first | {3: [2]}


@pytest.mark.parametrize(("single_thread", "whole"), [(False, CHATTER_SIZE), (True, 60)])
def test_a_room_is_not_taken_for_one_thread(known_lags, single_thread, whole):
    post = {"reply_to": None, "reply_source": None, "thread": "post", "meta": {"topic": "Help"}}
    chat = [replace(message, **post) for message in braided(60)]
    assert list(known_lags(chat, single_thread)) == list(range(1, whole))


def test_with_nothing_to_measure_the_starting_weights_stay(tmp_path):
    result = adapt(forum(110, known=0), tmp_path, recipe(60))
    assert list(result.summary())[-1].startswith("Could not measure")
    assert is_fast(tmp_path)


def test_with_no_gain_the_starting_weights_stay(tmp_path):
    chat = forum(110, known=0.3)
    # What is kept aside, every fifth hundred messages, contradicts the rest.
    for index, message in enumerate(chat):
        if index // 100 % 5 == 4 and message.reply_to:
            message.reply_to = chat[index - 1].id
    result = adapt(chat, tmp_path, recipe(20, em_weight=0.0))
    assert list(result.summary())[-1].startswith("No clear gain")
    assert is_fast(tmp_path)


def test_hidden_mentions_are_evidence_in_any_script_and_the_encoder_can_change(backbone, tmp_path):
    names = dict(
        zip(NAMES, ["田中", "佐藤", "鈴木", "高橋", "伊藤", "渡辺", "山本", "中村"], strict=True)
    )
    chat = [replace(m, speaker=names[m.speaker], speaker_id=m.speaker) for m in forum(110, known=0)]
    for index, message in enumerate(chat):
        opener = chat[index - index % 10].speaker
        message.text = f"{opener}さん、" * (opener != message.speaker) + "再起動してみてください"
    result = adapt(chat, tmp_path / "model", recipe(50, backbone=backbone, em_weight=0.0))
    assert result.labels["hidden"] > 300
    assert result.adapted
    moved = shutil.move(tmp_path / "model", tmp_path / "moved")
    assert len(list(Threader.from_pretrained(moved).link(chat[:20]))) == 20


def test_another_encoder_is_not_read_as_if_it_were_tuned(monkeypatch):
    best, config = load_linker(locate("best"))
    embedder = load_embedder("hashed")
    moved, config = with_encoder(best, config, embedder)
    monkeypatch.delattr(MessageRows, "fits")
    chat = label_channels(forum(2, known=1))
    examples = make_examples(chat, TextEncoder(embedder), config.features)
    assert np.exp(log_chances(moved, examples)).sum(1)[1:10] == pytest.approx(1, abs=1e-3)

    def weights(linker, cue):
        column = linker.draft.encoder.width + linker.draft.features.draft_cues.index(cue)
        return linker.draft.predictor.pair.weight[:, column].tolist()

    assert weights(moved, "best_cosine") == weights(best, "best_cosine")


def test_too_little_chat_is_refused_with_the_amount_needed(tmp_path):
    with pytest.raises(TrainingError, match=r"500 messages .* needs 1,000"):
        adapt(forum(50, known=1), tmp_path / "model", recipe(1))
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize("ratio", [1.0, 0.25])
def test_the_bias_is_found_even_where_the_community_differs_from_the_model(ratio):
    rng = np.random.default_rng(0)
    lags, model = np.tile(np.arange(5), (8_000, 1)), rng.normal(0, 2, (8_000, 5))
    parents = (model + 1.0 * (lags == 1) + rng.gumbel(size=lags.shape)).argmax(1)
    recorded = rng.random(8_000) < np.array([0, 0.3 * ratio, 0.3, 0.3, 0.3])[parents]
    bias = estimate_bias(model, lags, (lags == parents[:, None]) & recorded[:, None])
    assert np.exp(bias.previous) == pytest.approx(ratio, abs=0.06 * (ratio < 1))
    assert bias.start < -100
