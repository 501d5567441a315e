import json
from dataclasses import replace
from operator import attrgetter

import pytest
from typer.testing import CliRunner
from writers.samples import records, said

import unbraid
from unbraid import InputError, Message
from unbraid.chat.corrections import Corrections, apply_corrections
from unbraid.cli import app

LOG = [
    "2026-03-09 14:00 <odile> my kiln will not heat",
    "2026-03-09 14:00 <pavel> odile: check the fuse",
    "2026-03-09 14:01 <odile> ok",
    "2026-03-09 14:01 <quinn> ok",
    "2026-03-09 14:01 <quinn> lunch anyone, pavel?",
    "2026-03-09 14:02 <pavel> quinn: at noon",
]
EARLIER = "2026-03-09 14:00 <rosa> good morning"


def named(message, **more):
    """Return a reference, as the page writes it."""
    record = message.to_record()
    return {name: record[name] for name in ("id", "time", "speaker", "text")} | more


def correction(message, parent=None, **more):
    link = {"reply_to": parent and parent.id, "parent": parent and named(parent)}
    return {"channel": message.channel, **named(message), **link, **more}


@pytest.fixture
def save(tmp_path):
    def to_file(*records, name="corrections.jsonl"):
        (tmp_path / name).write_text("".join(json.dumps(each) + "\n" for each in records))
        return tmp_path / name

    return to_file


@pytest.fixture
def log(tmp_path):
    def to_file(lines=LOG, name="pots.log"):
        (tmp_path / name).write_text("\n".join(lines) + "\n")
        return tmp_path / name

    return to_file


def corrected(messages):
    return [(each.id, each.reply_to) for each in messages if each.meta.get("corrected")]


def run(*arguments, input=None):
    result = CliRunner().invoke(app, list(map(str, arguments)), input, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


FLAGS = [{}, {"pseudonymise": True}, {"timezone": "Asia/Tokyo"}]


@pytest.mark.parametrize("in_page", FLAGS)
@pytest.mark.parametrize("in_run", FLAGS)
def test_they_follow_their_messages_into_a_shifted_and_renamed_log(save, log, in_page, in_run):
    seen = list(unbraid.read(log(), **in_page))
    twin = correction(seen[3], seen[0], after="ok", repeat=1)
    path = save(correction(seen[4]), correction(seen[5], seen[1]), twin)
    messages = unbraid.read(log([EARLIER, *LOG], "pots (1).log"), **in_run)
    assert corrected(apply_corrections(messages, path)) == [("4", "1"), ("5", None), ("6", "2")]


def test_messages_that_only_pseudonyms_make_alike_are_told_apart(save, log):
    lines = [*LOG, *(f"2026-03-09 14:03 <quinn> thanks {name}" for name in ("odile", "pavel"))]
    path = save(correction(list(unbraid.read(log(lines)))[-1]))
    messages = unbraid.read(log(lines), pseudonymise=True)
    assert corrected(apply_corrections(messages, path)) == [("7", None)]


def test_a_position_is_not_taken_for_an_id_once_messages_are_left_out(save, log):
    lines = [*LOG, *["2026-03-09 14:03 <quinn> ok"] * 2]
    path = save(correction(list(unbraid.read(log(lines)))[7], after="ok", repeat=1))
    messages = unbraid.read(log([EARLIER, *lines]), since="2026-03-09T14:01")
    assert corrected(apply_corrections(messages, path)) == [("8", None)]


def test_a_zone_or_a_date_order_that_changes_the_times_changes_nothing(save):
    seen = [said(0, "ana", "hi", time="2026-03-09T14:00:00Z"), said(1, "bo", "a\x07\r\nb")]
    path = save(correction(seen[0]), correction(replace(seen[1], text="a␇\nb")))
    times = "2026-03-09T23:00:00.25+09:00", "2026-09-03T14:01:00"
    messages = [replace(each, time=time) for each, time in zip(seen, times, strict=True)]
    assert corrected(Corrections(path).applied(messages)) == [("0", None), ("1", None)]


def test_one_whose_message_or_parent_is_gone_is_refused_by_name(save, log, caplog):
    seen = list(unbraid.read(log()))
    path = save(correction(seen[3]), correction(seen[5], seen[3]))
    # Another message of that speaker and that minute now has the id.
    without = log(LOG[:3] + LOG[4:])
    assert corrected(apply_corrections(unbraid.read(without), path)) == []
    assert "'ok' by 'quinn' at '2026-03-09T14:01:00' in 'pots' is not applied" in caplog.text
    assert "'quinn: at noon'" in caplog.text
    with pytest.raises(InputError, match="its message is not in the input"):
        list(apply_corrections(unbraid.read(without), path, strict=True))


def test_the_platforms_id_finds_an_edited_message(save):
    seen = said(700, "ana", "the gas one")
    edited = [said(699, "ana", "look", time=seen.time), replace(seen, text="the gas kiln")]
    assert corrected(Corrections(save(correction(seen))).applied(edited)) == [("700", None)]


def test_with_no_times_the_text_before_tells_which_message_is_meant(save):
    def chat(*texts):
        return [Message("ana", text, channel="c", id=at) for at, text in enumerate(texts)]

    path = save(correction(chat("kiln", "ok")[1], after="kiln"))
    assert corrected(apply_corrections(chat("tea", "ok", "kiln", "ok"), path)) == [("3", None)]
    assert corrected(apply_corrections(chat("tea", "ok"), path)) == []


def linked(*parents):
    """Return a model's output with these parents."""
    messages = []
    for at, parent in enumerate(parents):
        thread = at if parent is None else messages[parent].thread
        messages.append(said(at, f"user{at}", f"line {at}", parent, thread, thread_confidence=0.9))
    return messages


def test_a_thread_stays_as_it_was_seen_where_the_model_now_guesses_otherwise(save):
    seen = linked(None, 0, 1, 0, 2)
    split = correction(seen[1], followers=[named(seen[2]), named(seen[4])], until=named(seen[4]))
    # Now 2 would leave the thread and 3 would join it. 5 is new.
    result = list(Corrections(save(split)).applied(linked(None, 0, 0, 1, 2, 4)))
    assert [each.thread for each in result] == list("011011")
    assert [each.reply_to for each in result] == [None, None, "1", "0", "2", "4"]
    assert [each.reply_source == "given" for each in result] == [0, 1, 0, 0, 0, 0]


def test_two_readers_files_add_up_and_the_later_statement_stands(save):
    seen = linked(None, 0, 1, 2, None)
    first = save(
        correction(seen[1], followers=[named(seen[2]), named(seen[3])], made="2026-04-01"),
        correction(seen[4], seen[1], made="2026-04-03"),
    )
    second = save(
        correction(seen[2], seen[0], followers=[named(seen[3])], made="2026-04-02"),
        correction(seen[4], seen[3], made="2026-04-02"),
        name="second.jsonl",
    )
    result = list(Corrections([first, second]).applied(seen))
    assert [each.thread for each in result] == list("01001")
    assert result[4].addressee == "user1"


def test_an_undoing_holds_in_an_output_that_has_the_correction_in_it(save):
    seen = linked(None, 0, 1, None)
    made = correction(seen[1]), {"channel": "help", **named(seen[3]), "mark": "resolved"}
    output = list(Corrections(save(*made)).applied(seen))
    assert [each.thread for each in output] == list("0113")
    undone = Corrections(save(*(each | {"undone": True} for each in made))).applied(output)
    links = attrgetter("reply_to", "reply_source", "confidence", "thread", "meta")
    assert list(map(links, undone)) == list(map(links, seen))


def test_a_record_of_the_earlier_form_tells_twins_apart_by_position(save, log):
    path = log([*LOG, *["2026-03-09 14:03 <quinn> ok"] * 2])
    old = save(correction(list(unbraid.read(path))[7], reply_source="given"))
    assert corrected(apply_corrections(unbraid.read(path), old)) == [("7", None)]


def test_a_file_of_the_earlier_form_opens(save):
    """It has a record for each message that left the platform's thread with a corrected one."""
    chat = [Message("ana", f"line {at}", channel="c", id=at, thread="t") for at in range(4)]
    links = {2: None, 3: "2"}
    old = [
        {"channel": "c", **named(chat[at]), "speaker_id": "ana", "reply_to": parent}
        | {"reply_source": "given"}
        for at, parent in links.items()
    ]
    shifted = [replace(each, id=None) for each in (replace(chat[0], text="hello"), *chat)]
    result = list(apply_corrections(shifted, save(*old, {"channel": "c", "id": 2, "reply_to": 0})))
    assert [each.thread for each in result] == list("00033")
    assert corrected(result) == [("2", "0"), ("3", None)]


@pytest.mark.parametrize("line", ['{"channel": "c", "id": "2"}', "[1]", "{", '{"reply_to": null}'])
def test_a_broken_file_is_refused_at_once(tmp_path, line):
    (path := tmp_path / "bad.jsonl").write_text(f"\n{line}", encoding="utf-8-sig")
    with pytest.raises(InputError, match="line 2, is not a correction"):
        apply_corrections([], path)


@pytest.mark.parametrize(
    "command",
    [
        "threads --model fast --ignore-replies",
        "threads --model fast --no-infer --skip bots,system",
        "threads --model fast --reuse --since 2026-03-09T14:01",
        "convert --ignore-replies",
    ],
)
def test_those_of_every_file_hold_under_the_flags(save, log, tmp_path, command):
    seen, output = list(unbraid.read(log())), tmp_path / "out.jsonl"
    files = save(correction(seen[4])), save(correction(seen[5], seen[2]), name="more.jsonl")
    run(*command.split(), log(), "-o", output, *(f"--corrections={each}" for each in files))
    found = [(each["id"], each["reply_to"]) for each in records(output) if each["meta"]]
    assert found == [("4", None), ("5", "2")]


def test_they_hold_in_a_log_that_is_followed(save, log):
    seen = list(unbraid.read(log()))
    flags = (
        "--follow",
        "--model=fast",
        "--pseudonymise",
        f"--corrections={save(correction(seen[5], seen[0]))}",
    )
    result = run("threads", "-", *flags, input="\n".join([EARLIER, *LOG]) + "\n")
    last = json.loads(result.stdout.splitlines()[-1])
    assert (last["reply_to"], last["meta"]["corrected"]) == ("1", True)


@pytest.mark.parametrize("flags", [[], ["--ignore-replies"]])
def test_adapt_learns_from_what_the_reader_did_and_nothing_else(save, tmp_path, monkeypatch, flags):
    def find_evidence(*arguments, **settings):
        evidence.append(real(*arguments, **settings))
        raise SystemExit(0)

    from unbraid.trainers.adapting import community
    from unbraid.trainers.adapting import run as adapting

    evidence, real = [], community.find_evidence
    monkeypatch.setattr(community, "find_evidence", find_evidence)
    monkeypatch.setattr(adapting, "FEWEST_MESSAGES", 1)
    # The input has a model's guesses too. The platform says only that 6 to 9 are one thread.
    seen = linked(None, *range(9))
    seen[6:] = [replace(each, thread="6", thread_source="given") for each in seen[6:]]
    unbraid.write(seen, chat := tmp_path / "chat.jsonl")
    path = save(
        correction(seen[3], seen[1], followers=[named(seen[4])], joins=[*map(named, seen[:3])]),
        correction(seen[8], followers=[named(seen[9])]),
        correction(seen[5], seen[0], undone=True),
        {"channel": "help", **named(seen[2]), "mark": "resolved"},
    )
    run("adapt", chat, "--from=fast", "-o", tmp_path / "model", "--corrections", path, *flags)

    examples = evidence[0].examples
    labels = {
        row: examples.pairs.lags[row][examples.labels.gold[row]].tolist()
        for row in evidence[0].known.nonzero()[0].tolist()
    }
    # A label is how many messages back the parent is, and 0 starts a thread.
    assert labels == {3: [2], 8: [0]} | ({} if flags else {7: [1]})
