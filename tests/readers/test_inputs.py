import bz2
import gzip
import io
import lzma
import os
import sys
import threading

import pytest
from readers.exports import BINARY_EXPORTS, EXPORTS, SAID, fields, said, tarred, zipped

from unbraid.errors import InputError
from unbraid.readers import FORMATS, read
from unbraid.readers.storage.unpacking import zstd

PACKERS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": zstd.compress}
CONTAINERS = {
    **{name: lambda text, pack=pack: pack(text.encode()) for name, pack in PACKERS.items()},
    "zip": lambda text: zipped({"a/chat": text}),
    "tar": lambda text: tarred({"./a/chat": text}),
    "tar.gz": lambda text: gzip.compress(tarred({"a/chat": text})),
    "gz in zip": lambda text: zipped({"chat.gz": gzip.compress(text.encode())}),
}
SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "blank lines": lambda text: f"\n{text}\n\n",
    **{
        encoding: lambda text, encoding=encoding: text.encode(encoding)
        for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
    },
}


def test_every_format_has_an_example():
    assert EXPORTS.keys() | BINARY_EXPORTS.keys() == FORMATS.keys()


@pytest.mark.parametrize("format", EXPORTS)
def test_content_decides_however_the_file_was_saved(chat, format):
    clean = chat(EXPORTS[format], format=format)
    assert said(clean) == SAID
    for name, change in {**SAVED, **CONTAINERS}.items():
        assert chat(change(EXPORTS[format])) == clean, name


@pytest.mark.parametrize("format", EXPORTS)
def test_standard_input(monkeypatch, format):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(zipped({"a": EXPORTS[format]}))))
    assert said(read("-")) == SAID
    monkeypatch.setattr(sys, "stdin", io.StringIO(EXPORTS[format]))
    assert said(read("-")) == SAID


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_named_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(
        target=pipe.write_bytes, args=[EXPORTS["whatsapp"].encode()], daemon=True
    ).start()
    assert said(read(pipe)) == SAID


@pytest.mark.parametrize("pack", PACKERS.values())
def test_several_compressed_streams_in_one_file(chat, pack):
    assert said(chat(pack(EXPORTS["irc"].encode()) * 2)) == SAID * 2


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_packed_file_that_is_cut_short(chat, container):
    packed = CONTAINERS[container](EXPORTS["irc"] * 100)
    with pytest.raises(InputError, match=r"chat\.dat.* is damaged or cut short"):
        chat(packed[: len(packed) // 2])


def test_characters_and_escapes_across_blocks(chat):
    text = 'é\U0001f375\\"' * 40_000
    record = '[{"speaker": "a", "text": "%s"}]' % (r"é\ud83c\udf75\\\"" * 40_000)
    assert said(chat(record)) == [("a", text)]


def test_a_folder_of_mixed_things(save, tmp_path, warned):
    for name in ("a/log 10.txt", "a/log 2.txt", "b/log 2.txt", ".git/log.txt"):
        save(EXPORTS["irc"], name)
    save(zipped({"x.csv": EXPORTS["csv"]}), "c.zip")
    save("Some notes.", "README")
    save(bytes(range(256)), "photo.jpg")
    channels = list(dict.fromkeys(fields(read(tmp_path), "channel")))
    assert channels == ["log 2", "log 10", "log 2~2", "x"]
    assert warned().endswith(f"not chat (1): {tmp_path / 'README'}")


def test_a_file_given_twice_is_read_once(save, tmp_path, warned):
    assert said(read(save(EXPORTS["irc"]), tmp_path)) == SAID
    assert "given twice" in warned()


def test_a_missing_file_fails_before_anything_is_read(save, tmp_path):
    with pytest.raises(InputError, match=r"cannot read .*gone\.log: No such file"):
        read(save(EXPORTS["irc"]), tmp_path / "gone.log")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "it is empty"),
        ("\ufeff \n\n", "it is empty"),
        (bytes(range(256)) * 4, "binary"),
        (bytes(5000), "binary"),
        ("Dear diary,\ntoday I made tea.\n", "not recognised; --input-format"),
        ("<!DOCTYPE html>\n<p> tea\n", "HTML"),
        ("[]", "no messages"),
        ("=" * 62 + "\nGuild: Work\nChannel: tea\n", "no reader for DiscordChatExporter's plain"),
        ('{"userId": "8:a", "exportDate": "2024", "conversations": []}', "no reader for Skype"),
        ("[notes] of a meeting\n", "not recognised"),
        ("author,text\n", "no messages"),
        ('{"width": 3}', "JSON in no known export format"),
        ('{"speaker": "a", "text": ["x"]}', "no readable message.*line 1: the text is not"),
        (zipped({}), "holds no files"),
        (zipped({"notes.txt": "Dear diary"}), r"holds no chat.*notes\.txt"),
        (zipped({"inner.zip": zipped({"a": EXPORTS["irc"]})}), "archive inside an archive"),
        (zipped({"[Content_Types].xml": "<Types/>"}), "save it as CSV"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_nothing_readable_names_the_cause(chat, content, cause):
    with pytest.raises(InputError, match=rf"chat\.dat.*{cause}"):
        chat(content)


def test_a_zip_with_a_password(chat):
    archive = bytearray(zipped({"a": EXPORTS["irc"]}))
    archive[archive.index(b"PK\x01\x02") + 8] |= 1
    with pytest.raises(InputError, match="password"):
        chat(bytes(archive))


@pytest.mark.parametrize(
    ("option", "flag"),
    [
        ({"format": "fax"}, "--input-format"),
        ({"since": "teatime"}, "--since"),
        ({"until": "2024-13-01"}, "--until"),
        ({"timezone": "Mars/Olympus"}, "--timezone"),
        ({"timezone": "../x"}, "--timezone"),
        ({"date_order": "ydm"}, "--date-order"),
        ({"encoding": "zip"}, "--encoding"),
        ({"columns": {"mood": "x"}}, "--column"),
    ],
)
def test_a_wrong_option_names_its_flag_at_once(save, option, flag):
    with pytest.raises(InputError, match=f"^{flag}"):
        read(save(EXPORTS["irc"]), **option)


def test_a_hidden_folder_is_named_and_a_hidden_file_is_read(save, tmp_path, warned):
    for name in (".tea.log", ".old/tea.log", ".tea.log.0a1b2c3d.part"):
        save(EXPORTS["irc"], name)
    assert said(read(tmp_path)) == SAID
    assert warned() == f"passed over the hidden folder {tmp_path / '.old'}; name it to read it"
