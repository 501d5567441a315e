from unbraid import Message
from unbraid.datasets import LabelledChannel


def test_a_channel_that_was_cut_short_shows_the_platform_threads_that_it_still_has():
    messages = [Message("ana", "hi", id=str(position)) for position in range(4)]
    channel = LabelledChannel(messages, platform_threads={1: "a", 3: "a"})
    shown = channel.scoring(range(2), stop=2).as_exported()
    assert [message.thread for message in shown.messages] == [None, "a"]
