"""`--changed-since`, and the ids and hashes that it rests on."""

import json

import pytest
from typer.testing import CliRunner
from writers.samples import chat, records, said, untouchable

from unbraid import InputError, Message, OutputError
from unbraid.cli import app
from unbraid.writers import write
from unbraid.writers.passages import passages


def grown():
    """Return the chat a day later: a late answer, a new thread, and a message gone."""
    later = {"time": "2026-03-10T09:00:00"}
    return [
        *chat()[:-1],
        said(8, "cy", "use gparted to resize it", 6, 6, **later),
        said(9, "eve", "the wifi driver is out", **later),
    ]


def by_id(found):
    return {record["chunk_id"]: record for record in found}


@pytest.mark.parametrize("extension", ["jsonl", "json", "csv", "tsv", "parquet"])
def test_the_changes_are_exactly_what_differs_and_give_a_fresh_run(tmp_path, extension):
    earlier, changed = tmp_path / f"earlier.{extension}", tmp_path / "changed.jsonl"
    write(chat(), earlier, by_thread=True)
    write(grown(), changed, by_thread=True, changed_since=earlier)
    assert [each.get("thread", "deleted") for each in records(changed)] == ["6", "9", "deleted"]
    index = by_id(passages(chat(), None)) | by_id(records(changed))
    kept = {name: record for name, record in index.items() if "deleted" not in record}
    assert kept == by_id(passages(grown(), None))


def days():
    """In each of two channels: a thread on the 1st, one from the 1st to the 3rd, two on the 3rd."""
    lines = [(0, 0, 1), (1, 1, 1), (2, 1, 3), (3, 3, 3), (4, 4, 3)]
    return [
        Message("ana", "hi", id=id, thread=thread, channel=name, time=f"2026-03-0{day}T12:0{id}")
        for name in "ab"
        for id, thread, day in lines
    ]


@pytest.mark.parametrize("extension", ["jsonl", "csv", "parquet"])
@pytest.mark.parametrize(
    ("flags", "deleted"),
    [
        (["--since", "2026-03-02"], {"a4", "b4"}),
        (["--until", "2026-03-02"], set()),
        (["--channel", "#A"], {"a4"}),
    ],
)
def test_a_run_deletes_only_within_what_it_was_asked_to_read(tmp_path, extension, flags, deleted):
    earlier, source, changed = (tmp_path / name for name in (f"a.{extension}", "b.csv", "c.jsonl"))
    write(days(), earlier, by_thread=True)
    write([message for message in days() if message.id != "4"], source)
    arguments = [source, "--by-thread", "--changed-since", earlier, "-o", changed, *flags]
    assert CliRunner().invoke(app, ["convert", *map(str, arguments)]).exit_code == 0

    names = {each["chunk_id"]: each["channel"] + each["thread"] for each in passages(days(), None)}
    assert {names[each["chunk_id"]] for each in records(changed) if "deleted" in each} == deleted
    shortened = [each for each in records(changed) if each.get("message_ids") == ["1"]]
    assert not shortened


def test_changes_can_be_appended_to_the_earlier_output(tmp_path):
    log, changed = tmp_path / "log.jsonl", tmp_path / "changed.jsonl"
    write(chat(), log, by_thread=True)
    write(grown(), changed, by_thread=True, changed_since=log)
    log.write_bytes(log.read_bytes() + changed.read_bytes())
    write(grown(), changed, by_thread=True, changed_since=log)
    assert records(changed) == []


def test_a_reaction_changes_the_record_but_not_its_id_or_content_hash():
    liked, edited = chat(), chat()
    liked[0].meta["reactions"], edited[0].text = {"+1": 2}, "my wifi is slow, why?"
    plain, liked, edited = (next(passages(each, None)) for each in (chat(), liked, edited))
    assert plain["chunk_id"] == liked["chunk_id"] == edited["chunk_id"]
    assert plain["content_hash"] == liked["content_hash"] != edited["content_hash"]
    assert plain["record_hash"] != liked["record_hash"]


def test_each_part_has_an_id_of_its_own():
    parts = list(passages(chat(), 30))
    assert len(by_id(parts)) == len(parts) > 6


@pytest.mark.parametrize("content", [json.dumps({"id": "1"}), '{"chunk_id": "a", "rec', "hello\nx"])
def test_another_kind_of_file_is_refused_before_any_work(tmp_path, content):
    (tmp_path / "other").write_text(content)
    with pytest.raises(InputError, match="not a whole output of --by-thread"):
        write(untouchable(), tmp_path / "a.jsonl", by_thread=True, changed_since=tmp_path / "other")


def test_the_earlier_output_must_exist_and_is_not_written_over(tmp_path):
    path = tmp_path / "a.jsonl"
    with pytest.raises(InputError, match="cannot read"):
        write(untouchable(), path, by_thread=True, changed_since=path)
    write(chat(), path, by_thread=True)
    with pytest.raises(OutputError, match="will not write over"):
        write(untouchable(), path, by_thread=True, changed_since=path)
    with pytest.raises(OutputError, match="needs --by-thread"):
        write(untouchable(), changed_since=path)
