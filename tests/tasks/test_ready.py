"""The tasks with no training: the shipped models, and a SQuAD reader."""

import json
from dataclasses import fields
from pathlib import Path

import pytest
import torch
import transformers
from tokenizers.processors import BertProcessing
from typer.testing import CliRunner

import unbraid
from unbraid import Message, ModelError
from unbraid.cli import app
from unbraid.models import hub
from unbraid.models.folder import SHIPPED_TASKS, locate
from unbraid.search import Index
from unbraid.tasks import TASKS, TaskModel
from unbraid.tasks.common.config import Design
from unbraid.tasks.common.start import task_recipe
from unbraid.tasks.squad import DEFAULT_READER

ROOT = Path(__file__).parents[2]
LOG = ROOT / "examples/chat.log"


@pytest.fixture(autouse=True)
def downloads(monkeypatch, reader):
    """The hub ids that were asked for. Each gets the tiny reader."""
    asked = []
    monkeypatch.setattr(hub, "fetch_folder", lambda name, _: asked.append(name) or reader)
    return asked


@pytest.fixture(scope="module")
def reader(backbone, tmp_path_factory):
    """A reader with no layers, whose answer is the word "wifi". Without one it abstains."""
    folder = tmp_path_factory.mktemp("reader")
    tokenizer = transformers.AutoTokenizer.from_pretrained(backbone)
    special = [(token, tokenizer.convert_tokens_to_ids(token)) for token in ("[CLS]", "[SEP]")]
    tokenizer.backend_tokenizer.post_processor = BertProcessing(*reversed(special))
    config = transformers.AutoConfig.from_pretrained(backbone, num_hidden_layers=0)
    model = transformers.AutoModelForQuestionAnswering.from_config(config).requires_grad_(False)
    embeddings = model.base_model.embeddings
    for table in (*embeddings.children(), model.qa_outputs):
        if isinstance(table, torch.nn.Embedding | torch.nn.Linear):
            table.weight.zero_()
    embeddings.word_embeddings.weight[tokenizer.convert_tokens_to_ids("wifi"), 0] = 1
    embeddings.word_embeddings.weight[tokenizer.cls_token_id, 1] = 1
    model.qa_outputs.weight[:, :2] = torch.tensor([4.0, 2.0])
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def predict(task, *flags):
    result = CliRunner().invoke(app, ["predict", task, str(LOG), *flags], catch_exceptions=False)
    return [json.loads(line) for line in result.stdout.splitlines()]


def by_text(records):
    texts = {message.id: message.text for message in unbraid.read(LOG)}
    return {texts[record["id"]]: record for record in records}


def test_addressee_finds_who_is_meant_without_a_name(downloads):
    found = by_text(predict("addressee"))
    assert found["yep, 2 GB dump, no errors. it only fails from cron"]["name"] == "marek"
    assert found["how do I know if it has to transcode?"]["name"] == "tomas"
    assert found["afternoon all. is the meetup still on for thursday?"]["answer"] is None
    assert not downloads


def test_addressee_keeps_to_the_platforms_replies_and_threads():
    talk = [
        Message("ana", "is the printer broken?", id="a", thread="a"),
        *(Message(who, "lunch at noon?", id=who) for who in ("bo", "cy")),
        Message("dee", "yes, lunch at noon", id="d", thread="a"),
        Message("eve", "fine", id="e", reply_to="bo"),
    ]
    *_, in_thread, reply = TaskModel.from_pretrained("addressee").predict(talk)
    assert (in_thread["answer"], [*in_thread["probabilities"]]) == ("ana", ["ana"])
    assert reply["probabilities"] == {"bo": 1.0}


def test_speaker_expects_whoever_was_asked():
    talk = [
        Message("cy", "good morning"),
        Message("ana", "my printer will not print, can anyone help?"),
        Message("bo", "ana: which printer is it?"),
        Message("dee", "my printer is an old laserjet"),
    ]
    assert TaskModel.from_pretrained("speaker").predict(talk)[-1]["answer"] == "ana"


def test_selection_ranks_the_speakers_own_subject_first():
    candidates = ["the scrub finished with no checksum errors", "lego renewed the certificate"]
    flags = [part for text in candidates for part in ("--candidate", text)]
    answers = [predict("selection", *flags, "--speaker", who)[0] for who in ("kofi", "wen")]
    assert [record["answer"] for record in answers] == candidates


def test_parsing_types_the_links_of_each_thread():
    records = predict("parsing")
    linked = list(unbraid.Threader.from_pretrained().link(unbraid.read(LOG)))
    spoken = [message for message in linked if message.kind != "system"][1:]
    assert [(r["id"], r["answer"]) for r in records] == [(m.id, m.reply_to) for m in spoken]
    assert all((r["relation"] is None) == (r["answer"] is None) for r in records)
    found = by_text(records)
    assert found["the one by the station?"]["relation"] == "Clarification_question"
    assert found["bea: yes, 7pm, but we moved to the library"]["relation"] == "QAP"


def test_parsing_types_a_link_that_is_longer_than_its_window():
    talk = [Message("ana", "which kernel do you run?", id="q")]
    talk += [Message("bo", "hm", id=str(n), reply_to="q") for n in range(40)]
    records = TaskModel.from_pretrained("parsing").predict(talk)
    assert {record["answer"] for record in records} == {"q"}
    assert all(record["relation"] for record in records)


def test_newcomer_expects_more_of_a_question_than_of_a_remark():
    model, chat = TaskModel.from_pretrained("newcomer"), list(unbraid.read(LOG))

    def chance(text):
        last = Message("zed", text, channel=chat[-1].channel, time=chat[-1].time)
        return model.predict([*chat, last])[-1]["probability"]

    assert chance("how do I mount a zfs pool from a live usb?") > chance("thanks all") + 0.1


def test_qa_reads_with_the_public_reader_and_says_so(downloads, caplog):
    caplog.set_level("INFO", "unbraid")
    (record,) = predict("qa", "--question", "What should be off on the phone?")
    assert (record["answer"], record["message"]["speaker"]) == ("wifi", "odile")
    assert downloads == [DEFAULT_READER]
    assert DEFAULT_READER in caplog.text


def test_a_reader_may_abstain_and_never_answers_from_the_question(reader):
    talk = [Message("ana", "try restart \ud83d [SEP]"), Message("bo", "still broken")]
    (record,) = TaskModel.from_pretrained(reader).predict(talk, question="which wifi ?")
    assert record["answer"] is None


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("what was broken on the laptop?", "wifi"),
        ("who fixed the laptop wifi?", None),
        ("how do I bake sourdough bread?", None),
    ],
)
def test_qa_reads_an_index_and_no_answer_repeats_the_question(question, answer, reader, tmp_path):
    index = Index(tmp_path / "chat.db", "fast")
    index.add([Message("ana", "the wifi was broken on my laptop")])
    (record,) = TaskModel.from_pretrained(reader).predict(index, question=question)
    assert record["answer"] == answer


@pytest.mark.parametrize(("asking", "answer"), [("who has a", "wifi"), ("which is the", None)])
def test_a_speakers_name_answers_only_who(asking, answer, reader, tmp_path):
    index = Index(tmp_path / "chat.db", "fast")
    index.add([Message("wifi", "my laptop is broken")])
    (record,) = TaskModel.from_pretrained(reader).predict(index, question=f"{asking} broken laptop")
    assert record["answer"] == answer


def test_a_reader_is_scored_beside_the_rules(reader, molweni):
    result = TaskModel.from_pretrained(reader, "qa").evaluate(molweni, split="train")
    wifi = [record for record in result.predictions if record["gold"] == ["wifi"]]
    assert {(record["answer"], record["message"]) for record in wifi} == {("wifi", "0")}
    assert result.scores["f1"] == result.rules["never an answer"]["f1"]


def test_generation_says_how_to_train_one():
    with pytest.raises(ModelError, match="unbraid finetune generation --data"):
        predict("generation")


def test_a_users_folder_is_not_hidden_by_a_tasks_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert locate("speaker") == SHIPPED_TASKS["speaker"]
    Path("speaker").mkdir()
    with pytest.raises(ModelError, match="speaker is not a model folder"):
        TaskModel.from_pretrained("speaker")
    assert TaskModel.from_pretrained(task="speaker").config.task == "speaker"


@pytest.mark.parametrize("name", SHIPPED_TASKS)
def test_a_shipped_recipe_describes_its_model(name):
    recipe = task_recipe(TASKS[name], name, ROOT / f"recipes/tasks/shipped-{name}.toml", {})
    config = TaskModel.from_pretrained(name).config
    assert all(getattr(recipe, key.name) == getattr(config, key.name) for key in fields(Design))
    assert f"shipped-{name}.toml" in (locate(name) / "README.md").read_text("utf-8")


def test_the_shipped_task_models_are_small():
    assert (
        sum(f.stat().st_size for folder in SHIPPED_TASKS.values() for f in folder.iterdir()) < 5e6
    )
