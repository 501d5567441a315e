"""`questions`, `asks` and `repeated`, with the shipped weights for both kinds of vectors."""

from dataclasses import replace

import pytest

from unbraid import Message, Threader
from unbraid.chat import Embedding
from unbraid.insights import asks, questions, repeated
from unbraid.insights.judge import TUNED_LAYERS
from unbraid.models.embedders import load_embedder
from unbraid.models.transformer import CHAT_LAYERS
from unbraid.writers.passages import passages

# Each is a speaker, a text and the number of its parent.
MEETING = [
    ("ana", "Version 2.4 is out today, with the new backup screen", None),
    ("bob", "Great work everyone", 0),
    ("cyd", "How do I restore a backup on another machine?", 1),
    ("ana", "Copy the file over, then choose Restore in the settings", 2),
    ("cyd", "thanks, that worked", 3),
    ("dov", "Does anyone know why the printer driver fails to install on Windows?", None),
]


@pytest.fixture(scope="module", params=["static", "tuned"])
def chat(request):
    """Return what makes linked messages of rows like those of `MEETING`."""
    transformer = load_embedder(str(TUNED_LAYERS)) if request.param == "tuned" else None

    def chat(rows, channel="help"):
        messages = []
        for at, (speaker, text, parent) in enumerate(rows):
            thread = str(at) if parent is None else messages[parent].thread
            links = {"reply_to": parent, "reply_source": "inferred", "thread": thread}
            messages.append(Message(speaker, text, channel=channel, id=at, time=60 * at, **links))
            if transformer:
                messages[-1].embedding = Embedding(transformer.name, transformer.embed([text])[0])
        return messages

    return chat


def summary(found):
    return [(each.id, each.status, each.answer_id) for each in found]


def test_a_question_is_found_wherever_it_stands(chat):
    first, _ = found = list(questions(chat(MEETING)))
    assert summary(found) == [("2", "answered", "3"), ("5", "unanswered", None)]
    assert (first.thread, first.answer_speaker, first.answer_text) == ("0", *MEETING[3][:2])
    assert first.first_response_seconds == 60
    assert 0.5 < first.answer_confidence <= first.confidence <= first.asks <= 1


def test_what_a_helper_asks_is_no_question(chat):
    rows = [
        ("ana", "My node won't start since the update, can anyone help?", None),
        ("bob", "which version do you have?", 0),
        ("ana", "2.3", 1),
        ("bob", "Upgrade to 2.4 and delete the cache folder", 2),
        ("ana", "thanks, it works now", 3),
    ]
    assert summary(questions(chat(rows))) == [("0", "answered", "3")]


def test_an_answer_counts_where_it_was_threaded_apart(chat):
    rows = [
        ("ana", "Where can I download the invoice for March?", None),
        ("bob", "@ana you can download the invoice under Billing, then History", None),
        ("ana", "thanks!", 1),
    ]
    (question,) = questions(chat(rows))
    assert (question.status, question.answer_id, question.answer_thread) == ("answered", "1", "1")
    record = next(passages(chat(rows), None))
    assert (record["status"], record["answer_id"]) == ("answered", None)


def test_an_open_question_that_is_posted_again_is_listed_once(chat):
    text = "Does anyone know why the printer driver fails to install on Windows?"
    rows = [("ana", text, None), ("bob", "Good morning", None), ("ana", f"Hi all! {text}", None)]
    assert summary(questions(chat(rows))) == [("2", "unanswered", None)]
    rows[2] = ("cyd", text, None)
    assert [each.id for each in questions(chat(rows))] == ["0", "2"]


def test_a_threads_record_follows_from_its_questions(chat):
    fields = "status", "answer_id", "open_questions"
    found = [tuple(map(record.get, fields)) for record in passages(chat(MEETING), None)]
    assert found == [("answered", "3", 0), ("unanswered", None, 1)]


def test_another_channel_changes_nothing(chat):
    own, other = chat(MEETING), chat(MEETING[::-1][:1] + MEETING[:1] * 5, "other")
    mixed = [message for pair in zip(own, other, strict=True) for message in pair]
    assert [each for each in questions(mixed) if each.channel == "help"] == list(questions(own))


def test_a_readers_mark_has_the_last_word(chat):
    messages = chat(MEETING)
    messages[2].meta["marked"], messages[5].meta["marked"] = "no question", "resolved"
    assert summary(questions(messages)) == [("5", "self-resolved", None)]


def test_one_message_alone_says_whether_it_asks(chat):
    messages = chat(MEETING)
    assert [asks(each) > 0.5 for each in messages] == [False, False, True, False, False, True]
    assert asks(replace(messages[5], speaker="HelpBot")) == 0
    assert asks(replace(messages[5], kind="system")) == 0


def test_what_several_people_ask_is_grouped_under_its_answer(chat):
    rows = [
        ("ana", "How do I reset my password?", None),
        ("bob", "How can I reset the password?", None),
        ("cyd", "Open Settings, then Security, and choose Reset password", 1),
        ("bob", "thanks!", 2),
        ("dov", "Where can I download the Android app?", None),
        ("eli", "how do i reset my password?", None),
        ("fay", "Where do I download the Android app?", None),
        ("gus", "Does the export work with Postgres?", None),
        ("gus", "Does the export work with Postgres??", None),
    ]
    found = repeated(questions(chat(rows)))
    groups = [[each.id for each in found if each.group == group] for group in (1, 2, 3)]
    assert groups == [["1", "0", "5"], ["4", "6"], []]
    assert found[0].answer_id == "2"


def test_a_person_and_a_thread_count_once_in_a_group(chat):
    question = next(questions(chat(MEETING)))
    places = [("a", "1"), ("a", "2"), ("b", "1"), ("c", "3")]
    asked = [replace(question, speaker_id=who, thread=thread) for who, thread in places]
    assert repeated(asked) == [replace(asked[at], group=1) for at in (0, 3)]


def test_other_chat_layers_are_not_read_as_the_shipped_ones(tmp_path):
    (tmp_path / CHAT_LAYERS).write_bytes(b"tuned further")
    message = Message(*MEETING[2][:2])
    vector = load_embedder(str(TUNED_LAYERS)).embed([message.text])[0]
    shipped, other = (
        asks(replace(message, embedding=Embedding(str(folder), vector)))
        for folder in (TUNED_LAYERS, tmp_path)
    )
    assert other == asks(message) != shipped


def test_live_asks_reads_the_models_vectors_even_after_an_edit():
    text = "is there a way to restore a backup"
    with Threader.from_pretrained("best").live() as live:
        pushed = live.push(Message("ana", text, id="1"))
        live.edit(Message("ana", "good morning", id="1"))
        edited = live.edit(Message("ana", text, id="1"))
    assert edited.asks == pushed.asks != asks(replace(pushed, embedding=None))


def test_questions_with_no_subject_are_never_the_same(chat):
    question = next(questions(chat(MEETING)))
    vague = [replace(question, text="is that right?", speaker_id=who) for who in "abc"]
    assert repeated(vague) == repeated([]) == []
