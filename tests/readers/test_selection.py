import datetime as dt

import pytest
from readers.exports import EXPORTS, fields, json_lines

from unbraid.errors import InputError


def post(channel, day, **more):
    return {"speaker": "a", "text": "x", "channel": channel, "time": f"2024-03-{day}", **more}


CHAT = json_lines(
    post("#Tea", "10T12:00", thread="t"),
    post("jam", "10T13:00"),
    post("#Tea", "11T12:00", thread="t", reply_to="0"),
    post("#Tea", "12T12:00", thread="t", reply_to="1"),
)


def test_channels(chat, warned):
    assert fields(chat(CHAT, channels="tea"), "id") == ["0", "1", "2"]
    assert fields(chat(CHAT, channels=["jam", "toast"]), "channel") == ["jam"]
    assert "--channel 'toast' matches no channel" in warned()


def test_ids_survive_a_period_and_links_fit_it(chat):
    messages = chat(CHAT, since="2024-03-11")
    assert fields(messages, "id", "reply_to", "thread") == [("1", None, "1"), ("2", "1", "1")]


def test_until(chat):
    assert len(chat(CHAT, until="2024-03-11")) == 3
    assert len(chat(CHAT, until=dt.datetime(2024, 3, 11, 12))) == 2


def test_a_line_with_no_time_goes_with_the_one_before(chat):
    log = "[10:00] <a> x\n=== a waves\n[12:00] <a> y\n=== a bows\n"
    assert fields(chat(log, "2024-03-14.log", since="2024-03-14T11:00"), "text") == ["y", "a bows"]


@pytest.mark.parametrize(
    ("content", "option", "message"),
    [
        (CHAT, {"channels": "toast"}, "matches no channel; the input has '#Tea', 'jam'"),
        (CHAT, {"since": "2025-01-01"}, "nothing: the messages run from 2024-03-10 to 2024-03-12"),
        (EXPORTS["irc"], {"until": "2025-01-01"}, "have no dates"),
        (EXPORTS["reddit"], {"channels": "toast"}, "the input has 't3_p'"),
    ],
    ids=range(4),
)
def test_an_empty_selection_says_why(chat, content, option, message):
    with pytest.raises(InputError, match=message):
        chat(content, **option)


def test_a_zone_places_and_shows_times(chat):
    content = json_lines(post("a", "31T01:30"), post("a", "31T01:30Z"))
    first, second = chat(content, timezone="Europe/Paris")
    assert first.time.isoformat() == "2024-03-31T01:30:00+01:00"
    assert second.time.isoformat() == "2024-03-31T03:30:00+02:00"
    assert second.time - first.time == dt.timedelta(hours=1)
    assert fields(chat(content, timezone="-05:00", since="2024-03-31T00:00"), "id") == ["0"]
