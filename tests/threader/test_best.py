"""`best` has a transformer and an encoder folder of its own, and runs wherever the others do."""

import pytest
from chats import braided

from unbraid import Threader
from unbraid.chat.identity import without_links

CHAT = [without_links(m) for name in "ab" for m in braided(90, seed=ord(name), channel=name)]


@pytest.fixture(scope="module")
def best():
    return Threader.from_pretrained("best")


def records(messages):
    return [message.to_record() for message in messages]


def test_live_use_equals_no_lookahead_across_a_restart(best, tmp_path):
    pushed = []
    for part in (CHAT[:20], CHAT[20:40]):
        with best.live(state=tmp_path / "state", durable=True) as live:
            pushed += map(live.push, part)
    expected = best.link(CHAT[:40], lookahead=0)
    assert [(m.reply_to, m.confidence) for m in pushed] == [
        (m.reply_to, pytest.approx(m.confidence, abs=2e-4)) for m in expected
    ]


def test_reuse_equals_a_fresh_run(best, tmp_path):
    list(best.link(CHAT[:150], reuse=tmp_path / "notes"))
    assert records(best.link(CHAT, reuse=tmp_path / "notes")) == records(best.link(CHAT))


def test_workers_equal_one_process(best, worker_steps):
    assert records(best.link(CHAT, jobs=2)) == records(best.link(CHAT))
    assert "encode" in worker_steps
