import pytest
from chats import braided, save

from unbraid import Message, read
from unbraid.errors import TrainingError
from unbraid.pretraining import PretrainRecipe, pretrain
from unbraid.trainers.emvi.m_step import MatchingObjective
from unbraid.trainers.emvi.spool import Spool
from unbraid.training.recipes import read_recipe


def chat(**meta):
    return [Message(speaker, "hi", meta=meta) for speaker in ["ana", "bo"] * 101]


def test_the_bot_flag_is_kept_for_a_model_that_reads_it():
    ((messages, _),) = Spool(chat(bot=True), sees_bots=True).read(range(2))
    assert [message.meta for message in messages] == [{"bot": True}] * 2


def test_the_bot_flag_does_not_stop_another_model_from_resuming():
    assert Spool(chat(bot=True)).fingerprint == Spool(chat()).fingerprint


def test_each_topic_is_a_channel():
    mixed = [Message(f"s{n % 5}", str(n), meta={"topic": "ab"[n % 2]}) for n in range(300)]
    (first, size), (second, _) = Spool(mixed).read(range(148, 152))
    assert ([m.text for m in first + second], size) == (["296", "298", "1", "3"], 150)


def test_a_resumed_run_reads_its_inputs_only_if_they_have_changed(tmp_path, monkeypatch, no_export):
    small = {"backbone": "hashed", "passes": 0, "corpus.chunks": 1, "m_step.steps": 2}
    recipe, export, reads = read_recipe(PretrainRecipe, None, small), tmp_path / "chat.jsonl", []

    def run(name):
        def messages():
            reads.append(name)
            yield from read(export)

        pretrain(messages(), tmp_path / name, recipe, inputs=[str(export)])
        return (tmp_path / name / "model.safetensors").read_bytes()

    def stop(name):
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(MatchingObjective, "batch", lambda *_: 1 / 0)
            run(name)

    save(braided(250), export)
    unbroken = run("unbroken")
    for name in ("kept", "damaged", "copied"):
        stop(name)
    (tmp_path / "damaged/training/corpus.db").write_text("no database")
    reads.clear()
    assert run("kept") == run("damaged") == unbroken
    assert reads == ["damaged"]

    save(braided(250, seed=1), export)
    with pytest.raises(TrainingError, match=r"other data or settings \(text\)"):
        run("copied")
    save(braided(250), export)
    assert run("copied") == unbroken
    assert not list(tmp_path.rglob("corpus.db"))
