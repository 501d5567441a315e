import pytest

from unbraid import Message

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
    ("text", "calls"),
    [
        ("Helper, is that safe?", True),
        ("the bot, is that safe?", True),
        ("ねえヘルパー、これ教えて", True),
        ("helpers, is that safe?", False),
        ("helper.py, is that safe?", False),
        ("my_helper, is that safe?", False),
        ("`helper`, is that safe?", False),
    ],
)
def test_a_name_counts_only_where_it_is_spoken_as_one(fast, text, calls):
    chance = fast.live(speakers=NAMES).push(Message("ana", text)).is_for("U9")
    assert (chance >= 0.5) == calls


@pytest.mark.parametrize(
    ("names", "text", "certain"),
    [
        (["helper"], "/start@helper now", True),
        (["helper"], "@u9 what now", True),
        (["helper"], "*@helper* what now", True),
        (["helper"], "what now @helper🙏", True),
        (["@helper"], "@helper what now", True),
        (["ﾍﾙﾊﾟｰ"], "＠ヘルパー教えて", True),
        (["헬퍼"], "@헬퍼야 지금 몇 시야", True),
        (["helper"], "@helper님 지금 몇 시야", True),
        (["helper"], "@help what now", False),
        (["helper"], "@helper-two what now", False),
        (["helper"], "try ssh root@helper", False),
        (["helper"], "see https://a.example/@helper", False),
    ],
    ids=ascii,
)
def test_a_tag_is_certain_only_if_it_is_the_name(fast, names, text, certain):
    message = fast.live(speakers={"U9": names}).push(Message("ana", text))
    assert (message.is_for("U9") == 1) == certain


def test_a_tag_is_for_somebody_who_is_neither_known_nor_registered(fast):
    assert fast.live().push(Message("ana", "<@U7> any idea?")).is_for("U7") == 1


def test_a_longer_name_is_not_the_bot_s(fast):
    live = fast.live(speakers={"U9": "Ana"})
    live.push(Message("Ana Silva", "morning all", speaker_id="U1"))
    message = live.push(Message("bo", "@Ana Silva any idea?"))
    assert message.is_for("U1") == 1
    assert message.is_for("U9") < 0.5


def test_the_platform_s_reply_is_for_the_bot_however_it_names_it(fast):
    live = fast.live(speakers=NAMES)
    live.push(Message("helper", "Press Rotate.", speaker_id="U9", id="a"))
    assert live.push(Message("ana", "I think helper is wrong", reply_to="a")).is_for("U9") >= 0.5
