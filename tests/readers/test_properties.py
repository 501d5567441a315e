import datetime as dt
import gzip
import json
import re
import unicodedata
from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st
from readers.exports import BINARY_EXPORTS, EXPORTS, SAID, json_lines, tarred, zipped

from unbraid.chat.identity import identify
from unbraid.chat.message import Message
from unbraid.errors import InputError
from unbraid.readers import read
from unbraid.readers.parsing.roots import with_roots
from unbraid.readers.parsing.sorting import is_newest_first
from unbraid.writers import write

quick = settings(
    max_examples=30,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)

FILES = {name: text.encode() for name, text in EXPORTS.items()} | {
    **BINARY_EXPORTS,
    "zip": zipped({"a.log": EXPORTS["irc"], "b.csv": EXPORTS["csv"]}),
    "tar": tarred({"a.log": EXPORTS["irc"]})[:2048],
    "gz": gzip.compress(EXPORTS["jsonl"].encode(), mtime=0),
}
JSON_FORMATS = [name for name, text in EXPORTS.items() if text[0] in "{[" and name != "irc"]

awkward = st.sampled_from(
    [*"\"'\\,;\t\r\n\0 {}[]<>:=@-+0é\u2028\ufeff\U0001f375", "\r\n", "9" * 20]
)
texts = st.lists(awkward | st.text(max_size=3), max_size=5).map("".join)
scalars = st.none() | st.booleans() | st.integers() | st.floats(-1e300, 1e300) | texts
values = scalars | st.lists(scalars, max_size=2) | st.dictionaries(texts, scalars, max_size=2)
insertions = st.binary(max_size=3) | awkward.map(str.encode)


def places(value):
    """Yield (container, key) for every value inside a JSON value."""
    keys = value if isinstance(value, dict) else range(len(value)) if type(value) is list else ()
    for key in keys:
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize("name", FILES)
@quick
@given(
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 8), insertions), max_size=3), st.booleans()
)
def test_damaged_bytes_give_messages_or_an_input_error(chat, name, edits, pseudonymise):
    content = FILES[name]
    for where, removed, inserted in edits:
        start = int(where * len(content))
        content = content[:start] + inserted + content[start + removed :]
    with suppress(InputError):
        messages = chat(content, pseudonymise=pseudonymise, timezone="Asia/Tokyo")
        assert len({(message.channel, message.id) for message in messages}) == len(messages) > 0


EXTREMES = ["0", "99", "-1", "9999", "1e999", "253402300799", "9" * 30, "9" * 5_000, "²", "٣"]


@pytest.mark.parametrize("name", EXPORTS)
@quick
@given(st.data())
def test_an_extreme_number_gives_messages_or_an_input_error(chat, name, data):
    text = EXPORTS[name]
    start, end = data.draw(st.sampled_from([found.span() for found in re.finditer(r"\d+", text)]))
    with suppress(InputError):
        assert chat(
            text[:start] + data.draw(st.sampled_from(EXTREMES)) + text[end:], timezone="-11"
        )


@pytest.mark.parametrize("name", JSON_FORMATS)
@quick
@given(st.data())
def test_a_value_of_any_type_drops_no_message_silently(chat, caplog, name, data):
    on_lines = EXPORTS[name].startswith('{"')
    export = json.loads(f"[{','.join(EXPORTS[name].splitlines())}]" if on_lines else EXPORTS[name])
    records = export if isinstance(export, list) else export["messages"]
    if name == "signal":  # Its other lines are not messages.
        records = [record for record in records if "chatItem" in record]
    container, key = data.draw(st.sampled_from(list(places(records))))
    container[key] = data.draw(values)
    caplog.clear()
    messages = chat(json_lines(*export) if on_lines else json.dumps(export), format=name)
    skipped = sum(warning.endswith("skipped") for warning in caplog.messages)
    assert len(messages) + skipped == len(SAID)


@pytest.mark.parametrize(
    "name", ["irc", "whatsapp", "csv", "tsv", "jsonl", "reddit", "convokit", "mattermost"]
)
@quick
@given(st.floats(0, 1), st.integers(0, 8), awkward)
def test_a_damaged_line_leaves_the_others_and_never_vanishes(chat, caplog, name, at, cut, added):
    lines = EXPORTS[name].split("\n")
    start = int(at * len(lines[-3]))
    lines[-3] = lines[-3][:start] + added + lines[-3][start + cut :]
    caplog.clear()
    messages = chat("\n".join(lines))
    text = "\n".join(message.text for message in messages)
    assert all(SAID[index][1] in text for index in (0, 1, 3))
    joined = name in ("irc", "whatsapp") and "\n" in messages[1].text
    assert len(messages) >= len(SAID) or joined or "skipped" in caplog.text


labels = st.sampled_from(["0", "1", "=2", "'", " x", "1.0", "NaN"])
zones = st.sampled_from([None, dt.UTC, dt.timezone(dt.timedelta(hours=-3, minutes=-30))])
messages = st.builds(
    Message,
    speaker=texts.map(lambda name: unicodedata.normalize("NFC", name)),
    text=texts,
    channel=labels,
    id=st.none() | labels,
    speaker_id=st.none() | labels,
    time=st.none() | st.times(timezones=zones) | st.datetimes(timezones=zones),
    kind=st.sampled_from(["message", "system"]),
    reply_to=st.none() | labels,
    thread=st.none() | labels,
    reply_source=st.sampled_from([None, "given"]),
    meta=st.dictionaries(texts, values, max_size=2),
)


@pytest.mark.parametrize("output", ["out.jsonl", "out.csv", "out.tsv", "out.parquet", "corpus"])
@quick
@given(st.lists(messages, min_size=1, max_size=4))
def test_output_reads_back_as_the_same_messages(tmp_path, output, originals):
    # A message that later ones name as their thread is in it, also where that was not said.
    originals = list(with_roots(identify(originals)))
    assume(not is_newest_first(originals))  # Such a table is read from its end.
    guess = {"reply_to": "0", "reply_source": "inferred", "confidence": 0.5, "addressee": "a"}
    linked = [
        message if message.reply_source else replace(message, **guess) for message in originals
    ]
    write(linked, tmp_path / output, format="convokit" if output == "corpus" else None)
    assert list(read(tmp_path / output, strict=True)) == originals


@pytest.mark.parametrize(
    ("output", "options", "cause"),
    [
        ("out.md", {}, "Markdown"),
        ("out.html", {}, "HTML"),
        ("out.jsonl", {"by_thread": True}, "--by-thread"),
    ],
)
def test_output_for_people_says_that_it_cannot_be_read(chat, tmp_path, output, options, cause):
    write(chat(EXPORTS["jsonl"]), tmp_path / output, **options)
    with pytest.raises(InputError, match=cause):
        list(read(tmp_path / output))


@pytest.mark.parametrize(
    "name", ["irc", "whatsapp", "csv", "jsonl", "reddit", "convokit", "mattermost"]
)
def test_a_longer_export_begins_with_the_shorter(chat, name):
    shorter = "".join(EXPORTS[name].splitlines(keepends=True)[:-1])
    assert chat(EXPORTS[name])[:-1] == chat(shorter)
