import json
import shutil
from pathlib import Path

import pytest
import transformers
from chats import TOPICS, braided, save
from safetensors.torch import load_file
from tasks_data import rooms, settings, untrained

from unbraid import InputError, Message, ModelError, Threader
from unbraid.chat.identity import without_links
from unbraid.datasets import load
from unbraid.datasets.chat import label_channels
from unbraid.errors import TrainingError
from unbraid.tasks import TASKS, TaskModel, finetune
from unbraid.tasks.common.objective import TaskObjective
from unbraid.tasks.common.start import task_recipe

RECIPES = Path(__file__).parents[2] / "recipes"


@pytest.fixture(scope="module")
def chat(tmp_path_factory):
    return f"chat:{save(rooms(60), tmp_path_factory.mktemp('chat') / 'rooms.jsonl')}"


@pytest.fixture(scope="module")
def qa(molweni, backbone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("qa")
    finetune("qa", molweni, folder, **settings(backbone, 90, form="adaptation"))
    return folder


@pytest.fixture
def no_java(monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda _: None)


@pytest.mark.parametrize("name", ["addressee", "speaker"])
def test_a_pointer_learns_to_beat_every_rule(chat, tmp_path, name):
    result = finetune(name, chat, tmp_path, **settings(steps=120, graph="gold")).evaluate(chat)
    assert result.scores["p_at_1"] > max(rule["p_at_1"] for rule in result.rules.values()) + 10
    assert (tmp_path / "gift.png").read_bytes().startswith(b"\x89PNG")


def test_selection_learns_and_ranks_a_users_candidates(chat, tmp_path):
    model = finetune("selection", chat, tmp_path, **settings(steps=100, graph="none"))
    assert model.evaluate(chat).scores["r2_at_1"] > 62
    talk = [Message("ana", "hi, can anyone help with wifi?"), Message("bo", "try restart wifi")]
    (record,) = model.predict(
        talk, candidates=["still broken fonts", "still broken wifi"], speaker="ana"
    )
    assert record["answer"] == record["ranking"][0]["text"] == "still broken wifi"
    with pytest.raises(InputError, match="needs a list of candidate"):
        model.predict(talk)
    with pytest.raises(InputError, match="takes no question"):
        model.predict(talk, question="why?")


def test_selections_negatives_are_fixed_and_differ_from_the_truth(chat):
    first, second = (untrained("selection", graph="none", seed=seed) for seed in (0, 1))
    corpus = first.corpus(load(chat, "dev"))
    assert first.examples(corpus) == second.examples(corpus)
    assert {len({corpus.texts[row] for row in e.detail}) for e in first.examples(corpus)} == {10}


def test_rivals_from_the_channel_are_never_in_the_context():
    task = untrained("selection", graph="none", rivals="channel", length=4)
    corpus = task.corpus(label_channels([*rooms(3, 40), *braided(5, channel="too small")]))
    examples = task.examples(corpus)
    assert {corpus.messages[e.rows[-1]].channel for e in examples} == {"room0", "room1", "room2"}
    for example in examples:
        assert len({corpus.messages[row].channel for row in example.detail}) == 1
        assert not {corpus.texts[n] for n in example.detail[1:]} & {
            corpus.texts[n] for n in example.rows
        }


@pytest.mark.parametrize(
    "changes", [{}, {"form": "adaptation", "whole_dialogue": False, "cues": False}]
)
def test_parsing_learns_links_and_types_and_parses_a_long_chat(molweni, tmp_path, changes):
    changes = changes | {"shape.vector_rank": 16}
    model = finetune("parsing", molweni, tmp_path, **settings(steps=160, **changes))
    assert model.evaluate(molweni).scores["relation_f1"] > 90
    records = model.predict(braided(50))
    assert [record["id"] for record in records] == [f"m{n}" for n in range(1, 50)]
    assert all(int(record["answer"][1:]) < int(record["id"][1:]) for record in records)


def test_qa_finds_spans_and_knows_when_there_is_none(qa, molweni):
    result = TaskModel.from_pretrained(qa).evaluate(molweni)
    assert result.scores["exact_match"] > 90
    assert result.rules["never an answer"]["f1"] == 50


def test_qa_searches_an_export_and_names_the_message(qa):
    said = [("ana", "which wifi ?"), ("bo", "try restart"), ("cy", "again broken")]
    asked = [Message(*line, id=line[0], channel="help", thread="t") for line in said]
    model, chat = TaskModel.from_pretrained(qa), [Message("dee", "broken fonts ?"), *asked]
    (record,) = model.predict(chat, question="which ?")
    assert (record["answer"], record["message"]["id"]) == ("wifi", "ana")
    assert record["message"]["text"] == "which wifi ?"
    with pytest.raises(InputError, match="empty"):
        model.predict(chat, question=" ")


def test_newcomers_and_their_labels_come_from_known_replies(tmp_path):
    chat = [
        Message("ana", "hi", id="a"),
        Message("bo", "answered", id="b", reply_to="a"),
        Message("cy", "answers only herself", id="c", reply_to="b"),
        Message("cy", "again", id="d", reply_to="c"),
    ]
    task = untrained("newcomer")
    corpus = task.corpus(load(f"chat:{save(chat, tmp_path / 'c.jsonl')}", "all"))
    assert [(e.rows, e.gold) for e in task.examples(corpus)] == [
        (range(2), True),
        (range(3), False),
    ]


def test_newcomer_learns_from_snep_files(tmp_path):
    for split, size in {"train": 90, "valid": 27, "test": 18}.items():
        topics = [TOPICS[n % 9] for n in range(size)]
        lines = [
            [[[n, 0, "u1", "hi"], [n, 1, "u2", t]], int(t < "g")] for n, t in enumerate(topics)
        ]
        (tmp_path / f"reddit_{split}.json").write_text("\n".join(map(json.dumps, lines)))
    data = f"snep:{tmp_path / 'reddit'}"
    changes = {"form": "adaptation", "marked_parent": "previous"}
    model = finetune("newcomer", data, tmp_path / "model", **settings(steps=60, **changes))
    assert model.evaluate(data).scores == {"auc": 100, "f1": 100}
    assert [r["speaker"] for r in model.predict(braided(4))] == [
        *dict.fromkeys(m.speaker for m in braided(4))
    ][1:]


def test_generation_learns_to_use_its_context(chat, backbone, tmp_path, no_java, caplog):
    model, blind = (
        finetune(
            "generation", chat, tmp_path / str(on), **settings(backbone, 50, length=3, context=on)
        )
        for on in (True, False)
    )
    scores, baseline = (m.evaluate(chat, limit=32).scores for m in (model, blind))
    assert scores["perplexity"] < baseline["perplexity"] * 0.9
    assert scores["meteor"] is None
    assert "meteor is left out" in caplog.text

    talk = braided(30)
    (record,) = model.predict(talk, speaker="newbie", addressee=talk[0].speaker.upper())
    assert record["reply_to"] == [m.id for m in talk if m.speaker == talk[0].speaker][-1]
    assert len(record["answer"].split()) >= 4
    with pytest.raises(InputError, match="unknown addressee"):
        model.predict(talk, addressee="nobody")


@pytest.mark.parametrize("name", TASKS)
def test_a_saved_token_model_predicts_its_own_graphs_and_answers_the_same(
    name, chat, molweni, backbone, tmp_path, no_java
):
    data = molweni if name in ("parsing", "qa") else chat
    form = "adaptation" if TASKS[name].has_forms else None
    trained = finetune(
        name,
        data,
        tmp_path,
        **settings(backbone, graph="predicted", form=form, **{"training.dev_limit": 4}),
    )
    shutil.rmtree(tmp_path / "training")
    loaded = TaskModel.from_pretrained(tmp_path)
    assert loaded.evaluate(data, limit=4) == trained.evaluate(data, limit=4)
    assert (
        load_file(tmp_path / "unbraid.safetensors")["encoder.backbone.graph_weights.phi"] != 1
    ).any()
    _, report = transformers.AutoModel.from_pretrained(tmp_path, output_loading_info=True)
    assert not report["unexpected_keys"]


def test_speaker_trains_on_chat_with_no_labels_at_all(tmp_path):
    data = f"chat:{save(map(without_links, rooms()), tmp_path / 'bare.jsonl')}"
    model = finetune("speaker", data, tmp_path / "model", **settings())
    assert (model.config.graph, model.config.n_predictors) == ("predicted", 1)
    assert all(r["answer"] in r["probabilities"] for r in model.predict(braided(9)))
    with pytest.raises(TrainingError, match="needs known replies"):
        finetune("addressee", data, tmp_path / "other", **settings())


def test_a_users_outright_address_is_kept():
    talk = [Message("ana", "hi"), Message("bo", "hey"), Message("cy", "@ana how are you")]
    record = TaskModel(untrained("addressee", graph="none")).predict(talk)[-1]
    assert (record["answer"], record["probabilities"]) == ("ana", {"ana": 1.0})


def test_a_resumed_task_equals_an_unbroken_one(chat, tmp_path, monkeypatch):
    recipe = settings(steps=9, **{"training.checkpoint_every": 4})
    finetune("addressee", chat, tmp_path / "unbroken", **recipe)
    batch = TaskObjective.batch
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(TaskObjective, "batch", lambda s, rng, n: 1 / (n - 6) and batch(s, rng, n))
        finetune("addressee", chat, tmp_path / "resumed", **recipe)
    finetune("addressee", chat, tmp_path / "resumed", **recipe)
    files = [tmp_path / run / "model.safetensors" for run in ("unbroken", "resumed")]
    assert files[0].read_bytes() == files[1].read_bytes()


def test_a_task_starts_from_a_linkers_encoder():
    task = untrained("parsing", start_from="fast", shape={})
    saved = load_file(
        Path(__file__).parents[2] / "src/unbraid/models/shipped/fast/model.safetensors"
    )
    assert task.encoder.embed[0].weight.equal(saved["draft.encoder.embed.0.weight"])


def test_the_wrong_kind_of_model_is_named(qa, molweni, tmp_path):
    with pytest.raises(TrainingError, match="qa needs token states"):
        finetune("qa", molweni, tmp_path, start_from="fast")
    with pytest.raises(ModelError, match="generation needs token states"):
        TaskModel.from_pretrained("fast", "generation")
    with pytest.raises(ModelError, match="trained for the task 'qa', and not for 'parsing'"):
        TaskModel.from_pretrained(qa, "parsing")
    with pytest.raises(ModelError, match="trained for the task 'qa', and not for 'links'"):
        Threader.from_pretrained(qa)


@pytest.mark.parametrize(
    "path",
    sorted([*RECIPES.glob("tasks/*.toml"), *RECIPES.glob("gift/*.toml")]),
    ids=lambda p: p.stem,
)
def test_every_recipe_loads_and_differs_from_the_default(path):
    name = next((name for name in TASKS if name in path.stem), "speaker")
    assert task_recipe(TASKS[name], name, path, {}) != task_recipe(TASKS[name], name, None, {})
