"""The ConvoKit corpus folder."""

import json

import pytest
from writers.samples import chat, hostile, records, said, unthreaded, untouchable

from unbraid.errors import OutputError
from unbraid.writers import write


def utterances(tmp_path, messages):
    write(messages, f"{tmp_path}/corpus/")
    return records(tmp_path / "corpus" / "utterances.jsonl")


def test_threads_are_conversations_and_every_reference_resolves(tmp_path):
    written = utterances(tmp_path, chat())
    speakers, conversations = (
        json.loads((tmp_path / "corpus" / name).read_bytes())
        for name in ("speakers.json", "conversations.json")
    )
    assert {each["speaker"] for each in written} == set(speakers)
    assert {each["conversation_id"] for each in written} == set(conversations)
    assert conversations["social/0"]["meta"] == {"channel": "social"}
    fields = ("id", "reply-to", "conversation_id", "timestamp")
    assert [written[7][name] for name in fields] == ["help/5", "help/3", "help/0", 1773065100]


def test_the_whole_record_can_be_rebuilt_from_ascii_files(tmp_path):
    messages = chat() + hostile()
    rebuilt = [{**u["meta"]["unbraid"], "text": u["text"]} for u in utterances(tmp_path, messages)]
    assert rebuilt == [{**each.to_record(), "position": i} for i, each in enumerate(messages)]
    assert all(path.read_bytes().isascii() for path in (tmp_path / "corpus").iterdir())


def test_ids_are_unique_across_channels(tmp_path):
    messages = [said(0, "ana", "hi", channel=channel) for channel in ("a", "a/b", "a%2Fb")]
    messages[0].id = "b/0"
    assert len({each["id"] for each in utterances(tmp_path, messages)}) == 3


def test_unthreaded_messages_make_one_conversation(tmp_path):
    assert {each["conversation_id"] for each in utterances(tmp_path, unthreaded(5))} == {"log"}


def test_an_empty_folder_and_an_earlier_output_are_replaced(tmp_path):
    (tmp_path / "corpus").mkdir()
    write(chat(), tmp_path / "corpus")
    assert len(utterances(tmp_path, chat()[:3])) == 3


@pytest.mark.parametrize("name", ["notes.txt", "index.json", "corpus.json"])
def test_a_folder_with_other_work_in_it_is_kept(tmp_path, name):
    write(chat(), tmp_path / "a.convokit")
    (tmp_path / "a.convokit" / name).write_text("{}")
    with pytest.raises(OutputError, match="will not replace"):
        write(untouchable(), tmp_path / "a.convokit")
    assert (tmp_path / "a.convokit" / name).read_text() == "{}"


def test_a_file_that_arrives_during_the_run_is_kept(tmp_path):
    def slow():
        yield from chat()
        (tmp_path / "corpus" / "notes.txt").touch()

    (tmp_path / "corpus").mkdir()
    with pytest.raises(OutputError, match="will not replace"):
        write(slow(), tmp_path / "corpus")
    assert [path.name for path in (tmp_path / "corpus").iterdir()] == ["notes.txt"]


def test_a_file_is_not_replaced_by_a_folder(tmp_path):
    (tmp_path / "a.convokit").touch()
    with pytest.raises(OutputError, match="a file has that name"):
        write(untouchable(), tmp_path / "a.convokit")
