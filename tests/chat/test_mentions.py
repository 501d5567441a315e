import pytest

from unbraid import Message
from unbraid.chat.mentions import NOBODY, Roster, hide_mentions
from unbraid.chat.words import split_words

NAMES = ["ana", "Mary Jane Watson", "xabbu|", "田中", "Дмитрий", "İpek", "christopher"]


@pytest.fixture
def roster():
    roster = Roster()
    for name in NAMES:
        roster.meet(Message(name, ""))
    return roster


@pytest.mark.parametrize(
    ("text", "name", "body"),
    [
        ("ana: try this", "ana", "try this"),
        ("ANA, try this", "ana", "try this"),
        ("did it work ana?", "ana", "did it work ?"),
        ("see @Mary Jane Watson about it", "Mary Jane Watson", "see about it"),
        ("Mary, which one?", "Mary Jane Watson", "which one?"),
        ("xabbu: ok", "xabbu|", "ok"),
        ("chris: ok", "christopher", "ok"),
        ("@田中さんありがとう", "田中", "さんありがとう"),
        ("дмитрий, привет", "Дмитрий", "привет"),
        ("@İpek selam", "İpek", "selam"),
        ("!paste | ana", "ana", "!paste |"),
    ],
)
def test_finds_who_is_addressed(roster, text, name, body):
    mentions = roster.hear(text, NOBODY)
    assert roster.speaker(mentions.addressed) == (name, name)
    assert mentions.body == body


@pytest.mark.parametrize("text", ["a banana", "", "@", "well, no", "@nobody hi", "..."])
def test_finds_nobody(roster, text):
    assert roster.hear(text, NOBODY).named == []


def test_a_name_that_was_an_ordinary_word_counts_only_when_marked():
    roster = Roster()
    for _ in range(3):
        roster.hear("I need help", NOBODY)
    person = roster.meet(Message("help", ""))
    assert roster.hear("that was no help", NOBODY).named == []
    assert roster.hear("help: hello", NOBODY).addressed == person


def test_a_person_survives_a_nick_change():
    roster = Roster()
    person = roster.meet(Message("bo", "", kind="system", meta={"new_nick": "robert"}))
    assert roster.meet(Message("robert", "")) == person
    assert roster.speaker(roster.hear("bo: hi", NOBODY).addressed) == ("robert", "robert")


def test_hiding_mentions_keeps_the_rest():
    chat = [Message("ana", "hi"), Message("bo", "ana: hello, bo here")]
    assert [m.text for m in hide_mentions(chat)] == ["hi", "hello, bo here"]


def test_words_in_any_script():
    assert split_words("Run apt-get, it's v1.2.") == ["run", "apt-get", "it's", "v1.2"]
    assert split_words("重启网络 wifi") == ["重启", "启网", "网络", "wifi"]
    assert split_words("नमस्ते दुनिया") == ["नमस्ते", "दुनिया"]
