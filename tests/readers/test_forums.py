"""Reddit and ConvoKit: comment trees, in no particular order."""

import pytest
from readers.exports import fields, json_lines

from unbraid.readers import read
from unbraid.readers.parsing import sorting


@pytest.fixture(params=["in memory", "on disk"], autouse=True)
def _sorted(request, monkeypatch):
    if request.param == "on disk":
        monkeypatch.setattr(sorting, "IN_MEMORY", 2)


def comment(id, post, parent, time, author="ana", body="x"):
    record = {"id": id, "link_id": f"t3_{post}", "parent_id": parent, "created_utc": time}
    return {**record, "author": author, "body": body}


def test_posts_and_comments_are_gathered(save, tmp_path):
    post = {"title": "Tea", "selftext": "a &gt; b", "author": "bo", "created_utc": "100"}
    save(json_lines({**post, "id": "q"}, {**post, "id": "p"}), "RS_2024-03")
    comments = [
        comment("c", "p", "t1_a", "130"),
        comment("b", "q", "t3_q", 120.0),
        comment("a", "p", "t3_p", "110"),
        comment("d", "p", int("c", 36), 140),
    ]
    save(json_lines(*comments), "RC_2024-03")
    messages = list(read(tmp_path))
    assert fields(messages, "channel", "id", "reply_to") == [
        ("t3_p", "t3_p", None),
        ("t3_p", "t1_a", "t3_p"),
        ("t3_p", "t1_c", "t1_a"),
        ("t3_p", "t1_d", "t1_c"),
        ("t3_q", "t3_q", None),
        ("t3_q", "t1_b", "t3_q"),
    ]
    assert fields(messages, "text", "time")[0] == ("Tea\n\na > b", "1970-01-01T00:01:40+00:00")
    assert fields(read(tmp_path, channels="t3_q"), "id") == ["t3_q", "t1_b"]


def test_missing_parents_and_deleted_authors(chat, warned):
    records = comment("a", "p", "t3_p", 1, "[deleted]"), comment("b", "p", "t1_z", 2, "[deleted]")
    first, second = chat(json_lines(*records))
    assert fields([first, second], "reply_to", "reply_source") == [(None, "given"), (None, None)]
    assert first.speaker == second.speaker == "[deleted]"
    assert first.speaker_id != second.speaker_id
    assert "post is missing" in warned()
    assert "t1_z" in warned()


def test_a_long_zstandard_window(chat):
    # A frame header that asks for 2 GiB, and one last block stored as it is.
    data = json_lines(comment("a", "p", "t3_p", 1)).encode()
    frame = b"\x28\xb5\x2f\xfd" + bytes([0, 21 << 3]) + (len(data) << 3 | 1).to_bytes(3, "little")
    assert fields(chat(frame + data), "id") == ["t1_a"]


@pytest.mark.parametrize("reply_key", ["reply-to", "reply_to"])
def test_a_corpus_is_put_in_order(save, tmp_path, warned, reply_key):
    def utterance(id, root, parent, time):
        record = {"id": id, "conversation_id": root, reply_key: parent, "timestamp": time}
        return {**record, "speaker": "ana", "text": id, "meta": {"score": 1}}

    utterances = [
        utterance("late", "a", "a", 30),
        utterance("b2", "b", "b1", None),
        utterance("b1", "b", "b", None),
        utterance("early", "a", "a", 20),
        utterance("b", "b", None, None),
        utterance("a", "a", None, 10),
    ]
    save(json_lines(*utterances), "utterances.jsonl")
    save({"ana": {"meta": {}}}, "speakers.json")
    messages = list(read(tmp_path))
    assert fields(messages, "id") == ["a", "early", "late", "b", "b1", "b2"]
    assert fields(messages, "reply_to") == [None, "a", "a", None, "b", "b1"]
    assert fields(messages, "channel", "reply_source", "meta")[0] == ("a", "given", {"score": 1})
    assert not warned()


def test_a_cycle_in_a_corpus_drops_nothing(chat):
    records = [
        {"id": a, "root": "r", "reply-to": b, "user": "u", "text": ""} for a, b in ("xy", "yx")
    ]
    assert fields(chat(json_lines(*records)), "id", "reply_to") == [("x", None), ("y", "x")]


def test_reddits_word_for_a_text_that_is_gone_is_not_speech(chat):
    utterance = {"id": "a", "root": "a", "reply-to": None, "speaker": "ana", "text": "[deleted]"}
    for record in (comment("a", "p", "t3_p", 1, body="[removed]"), utterance):
        (message,) = chat(json_lines(record))
        assert (message.text, message.meta["deleted"]) == ("", True)
