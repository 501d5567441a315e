import json

import pytest

from unbraid import InputError
from unbraid.datasets import load

SESSION = {
    "context": ["first", "second", "third"],
    "relation_at": [[1, 0], [2, 0]],
    "ctx_spk": [1, 2, 3],
    "ctx_adr": [-1, 1, 1],
    "answer": "fourth",
    "ans_idx": 1,
    "ans_spk": 1,
    "ans_adr": 2,
}


def write(path, *records):
    path.write_text("\n".join(r if isinstance(r, str) else json.dumps(r) for r in records))
    return path


def test_a_hu_session(tmp_path):
    write(tmp_path / "valid.json", SESSION)
    (channel,) = load(f"hu:{tmp_path}", "dev")
    assert [(m.speaker[-1], m.text) for m in channel.messages][2:] == [
        ("3", "third"),
        ("1", "fourth"),
    ]
    assert (channel.parents, channel.asked) == ({1: [0], 2: [0], 3: [1]}, [3])
    assert load(f"hu:{tmp_path}", "train") == []


def test_ouchi_has_sets_by_length_and_answers_with_no_parent(tmp_path):
    write(tmp_path / "5_test.json", SESSION | {"ans_idx": -1, "relation_at": []})
    write(tmp_path / "10_test.json", SESSION, SESSION)
    (channel,) = load(f"ouchi:{tmp_path / '5'}", "test")
    assert (channel.parents, channel.addressees) == ({}, {3: "speaker2"})
    with pytest.raises(InputError, match="name one set, as in"):
        load(f"ouchi:{tmp_path}", "test")


@pytest.mark.parametrize(
    ("kind", "record", "cause"),
    [
        ("hu", "{oops", "not JSON"),
        ("hu", {"context": []}, "no field 'answer'"),
        ("hu", SESSION | {"ctx_spk": [1]}, "differ in length"),
        ("hu", SESSION | {"ans_idx": 9}, "from 3 to 9 is out of range"),
        ("hu", SESSION | {"answer": 7}, "must be strings"),
        ("snep", [[[0, 0, "u", "hi"]], 2], "must be 0 or 1"),
        ("snep", [[["u", "hi"]], 1], "four fields"),
    ],
)
def test_a_malformed_record_is_reported_by_file_and_line(tmp_path, kind, record, cause):
    write(tmp_path / "test.json", "", record)
    with pytest.raises(InputError, match=rf"test\.json, line 2: .*{cause}"):
        load(f"{kind}:{tmp_path}", "test")


def test_both_molweni_layouts_give_the_same_links(molweni, tmp_path):
    channels = load(molweni, "dev")
    with open(molweni.partition(":")[2] + "/valid.json") as file:  # noqa: PTH123
        dialogues = json.load(file)["data"]["dialogues"]
    write(
        tmp_path / "dev.json", [{key: d[key] for key in ("edus", "relations")} for d in dialogues]
    )
    assert [c.relations for c in load(f"molweni:{tmp_path}", "dev")] == [
        c.relations for c in channels
    ]
    for channel in channels:
        position, start, stop = channel.questions[0].span
        message = channel.messages[position]
        assert (f"{message.speaker}: {message.text}"[start:stop],) == channel.questions[0].answers


@pytest.mark.parametrize(("text", "place"), [('[\n{"edus": [', "line 2"), ("[{}]", "dialogue 1")])
def test_a_malformed_molweni_file_is_placed(tmp_path, text, place):
    write(tmp_path / "dev.json", text)
    with pytest.raises(InputError, match=rf"dev\.json, {place}: not in Molweni's format"):
        load(f"molweni:{tmp_path}", "dev")
