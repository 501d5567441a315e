"""One record for each thread."""

from hypothesis import given, settings
from hypothesis import strategies as st
from writers.samples import chat, records, said, unthreaded

from unbraid.writers import write
from unbraid.writers.passages import passages


def test_each_thread_of_each_channel_is_one_line(tmp_path):
    assert write(chat(), tmp_path / "a.jsonl", by_thread=True) == 10
    threads = records(tmp_path / "a.jsonl")
    assert [(each["channel"], each["message_ids"]) for each in threads] == [
        ("help", ["0", "3", "5"]),
        ("help", ["1", "4"]),
        ("help", ["2"]),
        ("help", ["6"]),
        ("help", ["7"]),
        ("social", ["0", "1"]),
    ]
    assert threads[2]["kind"] == "system"
    # These come from hashes and from the answer model, which have their own tests.
    for name in ("content_hash", "record_hash", "status", "answer_id", "keywords"):
        del threads[0][name]
    assert threads[0] == {
        "chunk_id": "131a4b83-d508-559a-910b-a390919dbd91",
        "permalink": None,
        "first_response_seconds": 180,
        "open_questions": 0,
        "channel": "help",
        "thread": "0",
        "part": 1,
        "parts": 1,
        "kind": "message",
        "speakers": ["ana", "cy"],
        "start": "2026-03-09T14:00:00",
        "end": "2026-03-09T14:05:00",
        "message_ids": ["0", "3", "5"],
        "text": "ana: my wifi drops, why?\ncy: try the other driver\nana: cy: the wifi works now",
        "messages": [chat()[position].to_record() for position in (0, 4, 7)],
    }


def test_a_long_thread_is_split_and_repeats_its_opening():
    first, second = list(passages(chat(), 60))[:2]
    assert first["text"] == "ana: my wifi drops, why?\ncy: try the other driver"
    assert second["text"] == "ana: my wifi drops, why?\nana: cy: the wifi works now"
    assert (second["part"], second["parts"], second["message_ids"]) == (2, 2, ["5"])


def test_a_message_longer_than_the_cap_is_cut_between_words():
    parts = list(passages([said(0, "a", "why?"), said(1, "b", "alpha beta " * 4, 0, 0)], 30))
    assert [part["text"] for part in parts] == [
        "a: why?\nb: alpha beta alpha ",
        "a: why?\nb: beta alpha beta ",
        "a: why?\nb: alpha beta ",
    ]
    assert [part["messages"][-1].get("continued") for part in parts] == [None, True, True]


@settings(max_examples=150, deadline=None)
@given(
    st.lists(st.tuples(st.text("ab", max_size=30), st.text("xy \n", max_size=90)), min_size=1),
    st.integers(1, 120),
)
def test_no_text_is_over_the_cap_and_nothing_is_lost(turns, cap):
    parts = list(passages([said(i, *turn, thread=0) for i, turn in enumerate(turns)], cap))
    texts = {}
    for number, part in enumerate(parts, 1):
        assert len(part["text"]) <= cap
        assert (part["part"], part["parts"]) == (number, len(parts))
        for record in part["messages"]:
            assert record["text"] in part["text"]
            texts[record["id"]] = texts.get(record["id"], "") + record["text"]
    assert list(texts.values()) == [text for _, text in turns]


def test_unthreaded_messages_stay_together_in_bounded_parts(monkeypatch):
    monkeypatch.setattr("unbraid.writers.passages.MAX_MESSAGES", 3)
    parts = [(p["thread"], p["parts"], p["text"]) for p in passages(unthreaded(4), None)]
    assert parts == [
        (None, 2, "user0: line 0\nuser1: line 1\nuser2: line 2"),
        (None, 2, "user0: line 3"),
    ]
