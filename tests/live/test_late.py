"""Messages that arrive out of order."""

import pytest

from unbraid import Message

HOUR = 3_600


@pytest.mark.parametrize("n_late", [1, 3])
def test_late_messages_do_not_move_the_clock_or_answer_the_future(fast, tmp_path, n_late):
    with fast.live(state=tmp_path / "state", durable=True, max_gap="30m") as live:
        live.push(Message("ana", "why is my printer offline?", id="q", time=10 * HOUR))
        for number in range(n_late):
            late = live.push(Message("cy", "ana: good morning", time=(4 + 2 * number) * HOUR))
            assert (late.thread != "q", late.time.hour) == (True, 4 + 2 * number)
    live = fast.live(state=tmp_path / "state", max_gap="30m")
    assert live.push(Message("bo", "ana: restart the printer", time=10 * HOUR + 60)).thread == "q"


def test_one_time_far_in_the_future_does_not_stop_the_clock_for_good(fast):
    live = fast.live(max_gap="1h")
    live.push(Message("zed", "hello", time="2099-01-01T00:00:00Z"))
    for number in range(70):
        live.push(Message("ana", "why is my printer offline?", time=10**9 + number))
    assert live.push(Message("bo", "ana: restart it", time=10**9 + 2 * HOUR)).reply_to is None


@pytest.mark.parametrize("given", [{}, {"reply_to": 2}, {"reply_to": 3}, {"thread": "t"}])
def test_a_message_that_comes_after_its_replies_opens_their_thread(fast, given):
    live = fast.live()
    label = {"thread": given.get("thread")}
    replies = [
        live.push(Message("bo", "ana: use the settings page", id=2, reply_to=1, **label)),
        live.push(Message("cy", "bo: which one?", id=3, reply_to=2, **label)),
    ]
    late = live.push(Message("ana", "bo: thanks which settings page?", id=1, **given))
    assert (late.reply_to, late.reply_source, late.thread) == (None, "inferred", "1")
    assert late.confidence < 1
    assert (late.thread_source == "given") == (late.thread_confidence == 1) == ("thread" in given)
    assert late.meta.get("unresolved_reply_to") == (
        ("reply_to" in given and str(given["reply_to"])) or None
    )
    assert live.context(3) == [late, *replies]
