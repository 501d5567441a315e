"""A mention must get from the export, through the reader, to the model."""

import json

import pytest

from unbraid import Message, read
from unbraid.features.config import FeatureConfig
from unbraid.features.history import ChannelHistory

NAMES = [
    "Ana Silva",
    "Ana da Silva e Costa",
    "Dr. Who",
    "O'Neil",
    "Silva, Ana",
    "🌸 Ana",
    "田中 太郎",
]


def discord(people, before, after):
    users = [{"id": f"10000{n}", "name": f"h{n}", "nickname": who} for n, who in enumerate(people)]
    messages = [{"author": user, "content": "hello"} for user in users]
    messages[-1] |= {"content": f"{before}<@100000>{after}", "mentions": users[:1]}
    return {"guild": {}, "channel": {}, "messages": messages}


def slack(people, before, after):
    return [
        {"type": "message", "ts": f"{n}.1", "user": f"U{n}", "user_profile": {"display_name": who}}
        | {"text": f"{before}<@U0>{after}" if n == 2 else "hello"}
        for n, who in enumerate(people)
    ]


def telegram(people, before, after):
    mention = {"type": "mention_name", "text": "her", "user_id": 100000}
    messages = [
        {"id": n, "type": "message", "from": who, "from_id": f"user10000{n}"}
        | {"text": [before, mention, after] if n == 2 else "hello"}
        for n, who in enumerate(people)
    ]
    return {"name": "room", "type": "private_group", "id": 1, "messages": messages}


@pytest.mark.parametrize("export", [discord, slack, telegram])
@pytest.mark.parametrize("pseudonymise", [False, True])
@pytest.mark.parametrize(("before", "after"), [("", " try again"), ("it is ", "'s turn")])
def test_a_mention_addresses_its_speaker(tmp_path, export, pseudonymise, before, after):
    for name in NAMES:
        people = [name, f"{name.split()[0]} Other", "bo"]
        (tmp_path / "chat").write_text(json.dumps(export(people, before, after)))
        messages = list(read(tmp_path / "chat", format=export.__name__, pseudonymise=pseudonymise))
        described = ChannelHistory().describe(messages, FeatureConfig())
        assert described.addressees[2] == (messages[0].speaker_id, messages[0].speaker)
        assert described.bodies[2] == (before + after).strip()


def test_a_raw_tag_reads_as_the_name_in_a_batch_and_live(fast):
    def chat(text):
        people = [Message(name, "hello", speaker_id=f"U{n}") for n, name in enumerate(NAMES)]
        return [*people, Message("bo", text)]

    *_, named = fast.link(chat("@Dr. Who try again"))
    *_, tagged = fast.link(chat("<@U2> try again"))
    with fast.live() as live:
        *_, pushed = map(live.push, chat("<@U2> try again"))
    assert tagged.addressees == pushed.addressees == named.addressees == {"U2": 1.0}
    assert tagged.confidence == named.confidence == pytest.approx(pushed.confidence, abs=2e-4)
    assert tagged.text == "<@U2> try again"


@pytest.mark.parametrize("infer", [True, False])
def test_a_raw_tag_tells_two_people_of_one_name_apart(fast, infer):
    chat = [Message("ana", "hello", speaker_id=who) for who in ("U1", "U2")]
    *_, last = fast.link([*chat, Message("bo", "<@U1> try again")], infer=infer)
    assert last.addressee_id == "U1"
