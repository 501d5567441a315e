import pytest

from unbraid import Message
from unbraid.live.naming import find_mentions, spoken_text

NAMES = {"U9": ["helper", "the bot", "ヘルパー"]}


@pytest.fixture
def after_an_answer(fast):
    """Push a message from ana, whom the bot has just answered."""

    def push(text, speaker="ana"):
        live = fast.live(speakers=NAMES)
        live.push(Message("bo", "morning all", time=0))
        live.push(Message("ana", "<@U9> how do I rotate a key?", time=600))
        answer = "Open Settings and press Rotate."
        live.push(Message("helper", answer, speaker_id="U9", reply_to=1, time=603))
        return live.push(Message(speaker, text, time=630))

    return push


@pytest.mark.parametrize(
    "text", ["@bo @helper any idea?", "<@U9>, <@!bo> any idea?", "@The Bot @bo: any idea?"]
)
def test_several_people_can_each_be_certain(after_an_answer, text):
    message = after_an_answer(text, "cy")
    assert (message.text, message.is_for("U9"), message.is_for("bo")) == (text, 1, 1)


@pytest.mark.parametrize(
    ("text", "certain"),
    [
        ("is the wiki down? <@U9>", True),
        ("is the wiki down, @helper @bo? :pray: 🙏", True),
        ("これは何ですか@ヘルパー", True),
        ("> an earlier line\n@helper is that so?", True),
        (f"```{'log ' * 900}```{'and so on ' * 300}<@U9>", True),
        ("try asking @helper next time", False),
        ('she wrote "just ask @helper"', False),
        ("it prints `no such user @helper`", False),
        ("look:\n&gt; thanks <@U9>", False),
        ("look:\n>>> one line\nthanks <@U9>", False),
        ("I would not ask helper", False),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_tag_at_either_end_is_certain_outside_code_and_quotations(after_an_answer, text, certain):
    assert (after_an_answer(text, "cy").is_for("U9") == 1) == certain


def test_the_linker_reads_a_raw_tag_as_a_name(after_an_answer):
    assert after_an_answer("<@U9|helper> and me?", "cy").addressee_id == "U9"


@pytest.mark.parametrize(
    ("text", "speaker", "expected"),
    [
        ("and for service accounts?", "ana", True),
        ("helper, is that safe?", "cy", True),
        ("I wrote a helper function", "cy", False),
        ("the bot is slow today", "cy", False),
        ("@dana can you check that?", "ana", False),
    ],
)
def test_talk_to_the_bot_is_told_from_other_talk(after_an_answer, text, speaker, expected):
    assert (after_an_answer(text, speaker).is_for("U9") >= 0.5) == expected


def test_a_word_of_a_further_name_is_no_name(fast):
    def heard(names):
        live = fast.live(speakers={"U9": names})
        live.push(Message("bo", "morning all"))
        return live.push(Message("ana", "the printer is out of paper"))

    assert heard(["helper", "the bot"]) == heard("helper")


def test_nobody_talks_to_themselves_and_a_notice_is_for_nobody(fast):
    live = fast.live(speakers=NAMES)
    assert live.push(Message("helper", "@helper hi", speaker_id="U9")).is_for("U9") == 0
    assert live.push(Message("ana", "@helper joined", kind="system")).is_for("U9") == 0


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("ask Helper.", ["Helper"]),
        ("ねえヘルパー教えて", ["ヘルパー"]),
        ("/start@helper now", ["@helper"]),
        ("@u9 or <@U9>", ["@u9", "<@U9>"]),
        ("helpers, helper.py, my_helper, me@helper, @helper-two, U9", []),
        ("`helper` https://a.example/helper\n> @helper hi", []),
    ],
)
def test_a_name_counts_only_where_it_is_spoken_as_one(text, found):
    spoken = spoken_text(Message("ana", text))
    mentions = find_mentions(spoken, {"U9": tuple(NAMES["U9"])})
    assert [spoken[m.start : m.end] for m in mentions if m.speaker_id] == found
