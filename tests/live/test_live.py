import gzip
import sqlite3
from contextlib import closing

import pytest
from chats import braided, links

from unbraid import InputError, Message, Threader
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
def test_state_outlives_a_change_of_model(threader, tmp_path, order):
    old, new = [threader, Threader.from_pretrained("fast")][::order]
    live = old.live()
    live.push(Message("ana", "why is my printer offline?"))
    live.save(tmp_path / "state")
    reply = new.live(state=tmp_path / "state").push(Message("bo", "ana: restart the printer"))
    assert (reply.id, reply.addressee) == ("1", "ana")


def test_state_is_bounded_and_a_quiet_channel_keeps_its_share(fast, tmp_path, monkeypatch):
    for name, value in (("KEPT_IN_ALL", 40), ("KEPT_IN_SCOPE", 10), ("_SWEEP_EVERY", 5)):
        monkeypatch.setattr(live_store, name, value)
    live = fast.live(max_channels=2, infer=False)
    for number in range(5):
        live.push(Message("ana", "hi", channel=f"c{number}"))
    for number in range(250):
        live.push(Message("bo", "more", channel="room", reply_to=number - 1 if number else None))
    live.save(tmp_path / "state")
    with closing(sqlite3.connect(tmp_path / "state")) as saved:
        tables = "windows", "messages", "ids"
        sizes = [saved.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in tables]
    assert sizes == [2, 43, 86]
    assert [bool(live.context(0, channel=name)) for name in ("c3", "c4")] == [False, True]
    assert [m.id for m in live.context(249, channel="room")[:2]] == ["0", "209"]
    assert live.push(Message("cy", "late", channel="room", reply_to=5)).reply_to == "5"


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
