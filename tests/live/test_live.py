import gzip
import sqlite3
from contextlib import closing

import pytest
from chats import braided, links

from unbraid import InputError, Message
from unbraid.chat.identity import without_links
from unbraid.live import store as live_store

CHAT = [
    without_links(message)
    for pair in zip(braided(170), braided(170, seed=1, channel="other"), strict=True)
    for message in pair
]


def test_live_equals_a_look_ahead_of_zero(threader):
    assert links(map(threader.live().push, CHAT)) == links(threader.link(CHAT, lookahead=0))


def test_saved_state_goes_on_exactly(threader, tmp_path):
    live = threader.live()
    for message in CHAT[:300]:
        live.push(message)
    live.save(tmp_path / "state")
    restored = threader.live(state=tmp_path / "state")
    assert [restored.push(m) for m in CHAT[300:]] == [live.push(m) for m in CHAT[300:]]


@pytest.mark.parametrize("order", [1, -1])
def test_state_opens_whole_under_another_model_which_reads_it_again(
    threader, fast, tmp_path, order
):
    old, new = [threader, fast][::order]
    chat = [message for message in CHAT if message.channel == "other"][:100]
    with old.live(state=tmp_path / "state", durable=True) as live:
        first = list(map(live.push, chat[:90]))
    live, unbroken = new.live(state=tmp_path / "state"), new.live()
    assert list(map(live.push, chat[:90])) == first
    assert all(message in live.context(message.id, channel="other") for message in first)
    for message in chat[:90]:
        unbroken.push(message)
    for message in chat[90:]:
        live.push(message), unbroken.push(message)
    tables = [each._windows["other"]._channel.table for each in (live, unbroken)]
    assert tables[0].vectors == pytest.approx(tables[1].vectors)
    assert tables[0].position.tolist() == tables[1].position.tolist()


def test_state_is_bounded_and_an_active_channel_keeps_its_share(fast, tmp_path, monkeypatch):
    for name, value in (("KEPT_IN_ALL", 40), ("KEPT_IN_SCOPE", 10), ("ACTIVE_SCOPES", 2)):
        monkeypatch.setattr(live_store, name, value)
    live = fast.live(max_channels=1, infer=False)
    for number in range(5):
        live.push(Message("ana", "hi", channel=f"c{number}"))
    for number in range(250):
        live.push(Message("bo", "more", channel="room", reply_to=number - 1 if number else None))
    live.save(tmp_path / "state")
    with closing(sqlite3.connect(tmp_path / "state")) as saved:
        windows, scopes, messages, ids = (
            saved.execute(f"SELECT count(*) FROM {table}").fetchone()[0]
            for table in ("windows", "scopes", "messages", "ids")
        )
    assert (windows, scopes) == (2, 2)
    assert 42 <= messages <= 53
    assert ids <= 3 * messages
    assert [bool(live.context(0, channel=name)) for name in ("c3", "c4")] == [False, True]
    thread = [int(message.id) for message in live.context(249, channel="room")]
    assert thread == [0, *range(252 - messages, 250)]
    assert live.push(Message("cy", "late", channel="room", reply_to=5)).reply_to == "5"


def test_answers_are_the_same_with_a_channel_limit_of_2_as_with_256(threader):
    chats = [braided(40, seed=number, channel=f"c{number}") for number in range(3)]
    chat = [without_links(message) for turn in zip(*chats, strict=True) for message in turn]
    few, many = (threader.live(max_channels=n, speakers=["audio"]) for n in (2, 256))
    assert list(map(few.push, chat)) == list(map(many.push, chat))


def test_a_bot_can_be_addressed_before_it_speaks(threader):
    live = threader.live(speakers={"B1": "Helper Bot"})
    assert live.push(Message("ana", "@Helper Bot are you there?")).addressees == {"B1": 1}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"junk", "damaged"),
        (gzip.compress(b"[]"), "damaged"),
        (gzip.compress(b'{"format_version": 9}'), "newer"),
    ],
    ids=["not gzip", "not a table", "newer"],
)
@pytest.mark.parametrize("durable", [False, True])
def test_bad_state_is_refused_and_left_alone(fast, tmp_path, content, cause, durable):
    (tmp_path / "state").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        fast.live(state=tmp_path / "state", durable=durable)
    assert (tmp_path / "state").read_bytes() == content
