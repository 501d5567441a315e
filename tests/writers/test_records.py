"""JSON Lines, JSON, CSV and TSV."""

import csv
import json
from decimal import Decimal

import pytest
from writers.samples import chat, hostile, records

from unbraid.chat.message import RECORD_FIELDS, Message
from unbraid.readers import read
from unbraid.writers import write


def rows(path, delimiter=","):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream, delimiter=delimiter))


def test_json_keeps_every_record_exactly(tmp_path):
    messages = chat() + hostile()
    expected = [message.to_record() for message in messages]
    write(messages, tmp_path / "a.jsonl")
    write(messages, tmp_path / "a.json")
    assert records(tmp_path / "a.jsonl") == expected
    assert json.loads((tmp_path / "a.json").read_bytes()) == expected


def test_json_lines_are_readable_and_have_no_control_characters(tmp_path):
    write(chat() + hostile(), tmp_path / "a.jsonl")
    written = (tmp_path / "a.jsonl").read_bytes().decode()
    assert "café" in written
    assert written.replace("\n", "").isprintable()


def test_meta_that_json_cannot_hold_is_still_strict_json(tmp_path):
    meta = {"score": float("nan"), "price": Decimal("1.50")}
    write([Message("a", "b", meta=meta)], tmp_path / "a.jsonl")
    assert records(tmp_path / "a.jsonl")[0]["meta"] == {"score": None, "price": "1.50"}


@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", ","), ("a.tsv", "\t")])
def test_a_table_has_the_record_fields(tmp_path, name, delimiter):
    write(chat(), tmp_path / name)
    table = rows(tmp_path / name, delimiter)
    assert tuple(table[0]) == RECORD_FIELDS
    assert [row["text"] for row in table] == [message.text for message in chat()]
    assert (table[0]["reply_to"], table[0]["meta"], table[0]["confidence"]) == ("", "", "0.9")
    assert json.loads(table[5]["meta"]) == {"likes": [1, 2]}


@pytest.mark.parametrize("start", "=+-@\t\r\n'")
def test_no_cell_can_be_a_formula(tmp_path, start):
    value = f'{start}1+1,"x"\r\nmore'
    write([Message(value, value, channel=value, id=value, thread=value)], tmp_path / "a.csv")
    [row] = rows(tmp_path / "a.csv")
    fields = ("channel", "id", "speaker", "speaker_id", "text", "thread")
    assert {row[name] for name in fields} == {f"'{value}"}


def test_a_table_changes_only_lone_surrogates(tmp_path):
    write([Message("a", "x\x00\x1b\u2028\ud800")], tmp_path / "a.csv")
    assert rows(tmp_path / "a.csv")[0]["text"] == "x\x00\x1b\u2028\ufffd"


@pytest.mark.parametrize("name", ["a.csv", "a.tsv"])
@pytest.mark.parametrize("separator", ",;\t")
def test_no_formula_where_a_spreadsheet_splits_at_another_separator(tmp_path, name, separator):
    text = 'a;=1+1;+b,-c\t@d\n=e;"=f";\'=g; =h'
    write([Message("ana", text)], tmp_path / name)
    with (tmp_path / name).open(encoding="utf-8-sig", newline="") as stream:
        cells = [cell for row in csv.reader(stream, delimiter=separator) for cell in row]
    assert not [cell for cell in cells if cell.lstrip('" ').startswith(tuple("=+-@"))]
    assert [message.text for message in read(tmp_path / name)] == [text]
