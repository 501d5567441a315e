"""The shipped question model, on plain threads. recipes/questions/score.py measures it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from insights.talk import thread
from writers.samples import HOSTILE

from unbraid import Message
from unbraid.insights import Outcome, outcome
from unbraid.insights.keywords import Keywords


@pytest.mark.parametrize(
    ("status", "answer", "lines"),
    [
        (None, None, ["a: Deployed the new build to staging", "b: nice"]),
        (None, None, ["a: see https://example.invalid/page?"]),
        (None, None, ["a: " + "word " * 200]),
        (None, None, ["a: mañana hay mantenimiento a las ocho"]),
        ("unanswered", None, ["a: how do i change my avatar"]),
        ("unanswered", None, ["a: подскажите, как выгрузить данные"]),
        ("unanswered", None, ["a: データの書き出し方を教えてください"]),
        ("unanswered", None, ["a: How can I rotate an API key?", "b: same question here"]),
        ("unanswered", None, ["a: Wie ändere ich mein Passwort?", "b: Das frage ich mich auch"]),
        ("unanswered", None, ["a: Where are the logs?", "HelpBot: They may be in /var/log"]),
        ("answered", "2", ["a: who knows a good vet?", "b: same here", "c: Try Dr Moss in town"]),
        ("answered", "1", ["a: ¿Dónde cambio la contraseña?", "b: En Ajustes, Seguridad"]),
        ("answered", "1", ["a: my wifi drops, why?", "b: try the other driver", "a: it works now"]),
        ("self-resolved", "1", ["a: How can I rotate an API key?", "a: never mind, found it"]),
        ("self-resolved", "1", ["a: 怎么导出数据？", "a: 算了，我找到了"]),
    ],
)
def test_status_and_answer(status, answer, lines):
    found = outcome(thread(*lines))
    assert (found.status, found.answer_id) == (status, answer)


def test_the_first_response_is_by_another_person():
    messages = thread("a: where are the logs?", "a: anyone?", "Ada: look in /var/log", "b: hm")
    messages[2].meta["bot"] = True
    assert outcome(messages).first_response_seconds == 180
    assert outcome(messages[:3]) == Outcome("unanswered", open_questions=1)


def test_a_wait_is_counted_over_midnight_and_is_unknown_without_times():
    late = [Message("a", "why?", time="23:59"), Message("b", "because", time="00:01")]
    assert outcome(late).first_response_seconds == 120
    late[0].time = None
    assert outcome(late).first_response_seconds is None


def test_notices_and_bots_ask_nothing():
    assert outcome(thread("a: who is next?", kind="system")) == Outcome()
    assert outcome(thread("a: who is next?", meta={"bot": True})) == Outcome()


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from("ab"), st.text() | st.sampled_from(HOSTILE)), max_size=4))
def test_an_answer_is_a_later_message_whatever_the_text(turns):
    messages = [Message(*turn, id=at) for at, turn in enumerate([("a", "how do I?"), *turns])]
    assert outcome(messages).answer_id in {None, *(message.id for message in messages[1:])}
    assert len(Keywords().of(messages)) <= 5
