import datetime as dt
import json
from dataclasses import replace
from itertools import groupby

import pytest
from chats import braided
from help_desk import contents, rows, texts

import unbraid
from unbraid import InputError, Message
from unbraid.models.embedders import BUILT_IN
from unbraid.models.folder import SHIPPED
from unbraid.models.runner import OnnxModel
from unbraid.search import Changes, Index

START = dt.datetime(2026, 3, 13, 23, 50)
#: Three messages a minute, over a midnight.
TALK = [replace(m, time=START + dt.timedelta(seconds=20 * n)) for n, m in enumerate(braided(90))]


@pytest.fixture
def index(tmp_path):
    return Index(tmp_path / "chat.db", "fast")


def discord(chat, folder):
    records = [
        {
            "id": m.id,
            "type": "Reply" if m.reply_to and len(m.text) % 2 else "Default",
            "timestamp": f"{m.time.isoformat()}+00:00",
            "content": m.text,
            "author": {"id": m.speaker, "name": m.speaker},
            "reference": {"messageId": m.reply_to} if m.reply_to and len(m.text) % 2 else None,
        }
        for m in chat
    ]
    export = {"guild": {"id": "1"}, "channel": {"id": "2", "name": "room"}, "messages": records}
    (path := folder / "room.json").write_text(json.dumps(export))
    return unbraid.read(path)


def whatsapp(chat, folder, name="WhatsApp Chat with Us.txt", **options):
    lines = (f"{m.time:%d/%m/%Y, %H:%M} - {m.speaker}: {m.text}\n" for m in chat)
    (path := folder / name).write_text("".join(lines))
    return unbraid.read(path, **options)


def slack(chat, folder):
    """A thread's first message is marked only once it has a reply."""
    roots, stamps = {}, {m.id: f"{m.time.timestamp():.6f}" for m in TALK}
    for m in TALK:
        roots[m.id] = roots.get(m.reply_to, m.id)
    answered = {roots[m.id] for m in chat if m.reply_to}
    records = [
        {"type": "message", "user": m.speaker, "text": m.text, "ts": stamps[m.id]}
        | ({"thread_ts": stamps[roots[m.id]]} if roots[m.id] in answered else {})
        for m in chat
    ]
    (folder / "room").mkdir(exist_ok=True)
    (path := folder / "room" / "2026-03-13.json").write_text(json.dumps(records))
    return unbraid.read(path)


def undated(chat, folder):
    (path := folder / "room.log").write_text(
        "".join(f"[{m.time:%H:%M}] <{m.speaker}> {m.text}\n" for m in chat)
    )
    return unbraid.read(path)


CUTS = {
    "days": [list(day) for _, day in groupby(TALK, lambda m: m.time.date())],
    "within a minute": [TALK[:31], TALK[31:62], TALK[62:]],
    "grown": [TALK[:31], TALK[:62], TALK],
    "overlapping": [TALK[:40], TALK[20:70], TALK[55:]],
    "the older later": [TALK[40:], TALK[:50]],
    "a part again": [TALK, TALK[31:62]],
}


@pytest.mark.parametrize("cut", CUTS)
@pytest.mark.parametrize("export", [discord, whatsapp, slack, undated])
def test_an_index_made_in_steps_equals_one_made_at_once(export, cut, index, tmp_path, fast):
    for part in CUTS[cut]:
        assert index.add(export(part, tmp_path)).removed == 0
    whole = Index(tmp_path / "whole.db", "fast")
    whole.add(export(TALK, tmp_path))
    assert contents(index.path) == contents(whole.path)
    linked = [(m.id, m.thread) for m in fast.link(export(TALK, tmp_path))]
    assert rows(index.path, "SELECT id, thread_id FROM messages") == linked


@pytest.mark.parametrize("model", [name for name in SHIPPED if name != "fast"])
def test_so_does_one_of_any_model_and_no_transformer_reads_twice(model, tmp_path, monkeypatch):
    read, encode = [], OnnxModel.encode

    def counted(self, texts, bodies):
        read.extend(bodies if self.config.backbone not in BUILT_IN else ())
        return encode(self, texts, bodies)

    monkeypatch.setattr(OnnxModel, "encode", counted)
    daily, whole = (Index(tmp_path / name, model) for name in ("daily.db", "whole.db"))
    for day in CUTS["days"]:
        daily.add(whatsapp(day, tmp_path))
    assert len(read) == len(set(read))
    whole.add(whatsapp(TALK, tmp_path))
    assert contents(daily.path) == contents(whole.path)


@pytest.mark.parametrize("export", [discord, whatsapp, undated])
@pytest.mark.parametrize(
    ("place", "edit"), [(0, True), (40, True), (89, True), (4, False), (40, False), (85, False)]
)
def test_edited_and_deleted_text_leaves_the_file(export, place, edit, index, tmp_path):
    before, after = list(TALK), list(TALK)
    before[place] = replace(TALK[place], text="the door code is quokka77")
    after[place : place + 1] = after[place : place + 1] * edit
    index.add(export(before, tmp_path))
    assert index.search("quokka77")
    assert index.add(export(after, tmp_path)) == Changes(added=edit, removed=1)
    assert not index.search("quokka77")
    assert not any(b"okka" in file.read_bytes() for file in tmp_path.glob("chat.db*"))
    whole = Index(tmp_path / "whole.db", "fast")
    whole.add(export(after, tmp_path))
    assert contents(index.path) == contents(whole.path)


def test_a_run_deletes_only_in_its_own_channels_topics_and_time(index):
    other = [replace(m, channel="other") for m in TALK]
    chat = [replace(m, meta={"topic": "b" if n == 15 else "a"}) for n, m in enumerate(TALK)]
    index.add([*chat, *other])
    assert index.add([*chat[10:14], *chat[16:20]]) == Changes(removed=1)
    assert texts(index.path) == [m.text for m in (*TALK[:14], *TALK[15:], *other)]


def test_days_that_an_input_skips_are_kept(index, caplog):
    days = [replace(m, time=m.time + dt.timedelta(days=n // 30)) for n, m in enumerate(TALK)]
    index.add(days)
    assert index.add([*days[:30], *days[60:]]) == Changes()
    assert "skips 30 messages" in caplog.text


def test_an_older_export_does_not_undo_an_edit(index):
    index.add([replace(TALK[0], text="corrected", meta={"edited": True})])
    index.add(TALK[:2])
    assert texts(index.path) == ["corrected", TALK[1].text]


def test_channels_are_told_apart_by_the_platforms_id(index):
    def of(server, name):
        return [replace(m, channel=name, meta={"channel_id": server}) for m in TALK]

    assert index.add(of("1", "general")).added == index.add(of("2", "general")).added == 90
    assert index.add(of("1", "renamed")) == Changes()
    assert rows(index.path, "SELECT name FROM channels") == [("general",), ("general~2",)]


def test_a_second_download_is_the_same_chat_and_a_namesake_is_refused(index, tmp_path):
    index.add(whatsapp(TALK[:60], tmp_path, "chat.txt"))
    assert index.add(whatsapp(TALK, tmp_path, "chat (1).txt")) == Changes(added=30)
    strangers = [replace(m, speaker="zed") for m in TALK]
    with pytest.raises(InputError, match="shares no message"):
        index.add(whatsapp(strangers, tmp_path, "chat.txt"))
    assert len(texts(index.path)) == 90


def test_a_period_of_a_later_export_is_not_matched_by_position(index, tmp_path):
    index.add(whatsapp(TALK[:30], tmp_path))
    index.add(whatsapp(TALK[20:], tmp_path, since="2026-03-14"))
    assert rows(index.path, "SELECT id, text FROM messages") == [
        (str(n), m.text) for n, m in enumerate(TALK)
    ]


def test_rows_that_are_numbered_afresh_each_day_replace_nothing(index):
    for day in (TALK[:3], TALK[3:6]):
        index.add(Message(m.speaker, m.text, time=m.time, id=n) for n, m in enumerate(day, 1))
    assert texts(index.path) == [m.text for m in TALK[:6]]


def test_pseudonyms_never_mix_with_names_or_with_another_numbering(index, tmp_path):
    def add(chat, hidden=True):
        index.add(whatsapp(chat, tmp_path, pseudonymise=hidden), pseudonymised=hidden)

    add(TALK[:30])
    with pytest.raises(InputError, match="made with --pseudonymise"):
        add(TALK, hidden=False)
    with pytest.raises(InputError, match="begins where it does"):
        add(TALK[30:])
    add(TALK)
    assert len(texts(index.path)) == 90


def test_any_text_and_any_meta_can_be_stored(index):
    odd = Message("\ud83d", "nul \0 and \ud83d wombat", channel="\ud83d", meta={"client": object()})
    index.add([odd, Message("", "joined", kind="system"), Message("bo", "")])
    assert index.search("wombat")[0].text == "\ufffd: nul \0 and \ufffd wombat"
    assert index.search("joined") == []
