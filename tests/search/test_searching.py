import json
from dataclasses import replace

import pytest
from chats import save
from help_desk import CHAT, THREADS
from typer.testing import CliRunner

from unbraid import InputError, Message
from unbraid.cli import app
from unbraid.models.folder import SHIPPED
from unbraid.search import Index


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    index = Index(tmp_path_factory.mktemp("index") / "chat.db", "fast")
    index.add([*CHAT, Message("bo", "The backups server moves on Friday.", channel="#Ops", id="o")])
    return index


def threads(hits):
    return [hit.thread for hit in hits]


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("restoring a backup", "backup"),
        ("CAFE", "cafe"),
        ("打印机怎么修", "zh"),
        ("猫", "zh"),
        ("พิมพ์", "th"),
        ("프린터", "ko"),
        ("мониторов", "ru"),
        ('cafe: NOT ("wifi*', "cafe"),
    ],
)
def test_a_query_is_words_in_any_script(index, query, found):
    assert threads(index.search(query, 1)) == [found]


@pytest.mark.parametrize("query", ["", "' -- \" \0 %", "\ud83d", "how do I bake sourdough bread"])
def test_a_query_about_nothing_in_the_chat_has_no_hits(index, query):
    assert index.search(query) == []


@pytest.mark.parametrize("model", SHIPPED)
def test_a_query_finds_chat_in_another_language(model, tmp_path):
    index = Index(tmp_path / "chat.db", model)
    index.add(CHAT)
    assert threads(index.search("we ordered new monitors", 1)) == ["ru"]
    assert threads(index.search("¿cómo restaurar los backups de anoche?", 1)) == ["backup"]
    assert index.search("how do I bake sourdough bread") == []


def test_a_hit_has_the_question_the_answer_and_the_place(index):
    (hit,) = index.search("pg_restore", channel="help")
    assert hit.text == "\n".join(f"{who}: {text}" for who, text in THREADS["backup"])
    assert hit.message_ids == ["backup", "backup1", "backup2"]
    assert (hit.status, hit.answer_id, hit.answer_speaker) == ("answered", "backup1", "bo")
    assert (hit.start, hit.match_id) == ("2026-03-01T09:00:00+00:00", "backup1")
    assert hit.permalink == "https://chat.example/backup/1"
    assert 1 > hit.score > index.search("backups of photos", channel="help")[0].score > 0


@pytest.mark.parametrize(
    ("filters", "found"),
    [
        ({}, {"backup", "cafe", "o"}),
        ({"channel": "ops"}, {"o"}),
        ({"speaker": "@BO"}, {"backup", "o"}),
        ({"speaker": ["cy", "eli"]}, {"cafe"}),
        ({"since": "2026-03-02"}, {"cafe"}),
        ({"until": "2026-03-01"}, {"backup"}),
        ({"until": "2026-03-02T09:30+01:00"}, {"backup"}),
        ({"status": "unanswered"}, {"cafe"}),
    ],
)
def test_filters_choose_the_matching_message(index, filters, found):
    hits = index.search("wifi", **filters) + index.search("backups", **filters)
    assert set(threads(hits)) == found


@pytest.mark.parametrize(
    "filters", [{"channel": "x"}, {"speaker": "o'x"}, {"since": "May"}, {"status": "open"}]
)
def test_a_wrong_filter_is_named(index, filters):
    with pytest.raises(InputError, match=next(iter(filters.values()))):
        index.search("wifi", **filters)


def test_a_part_of_a_name_is_answered_with_the_whole(index):
    with pytest.raises(InputError, match=r"which has 'ana'$"):
        index.search("wifi", speaker="An")


def test_what_an_index_hides_is_not_even_context(index):
    part = Index(index.path, channel="help", since="2026-03-01T09:01Z")
    (hit,) = part.search("backups")
    assert hit.message_ids == ["backup1", "backup2"]
    with pytest.raises(InputError, match=r"the index has 'help'$"):
        part.search("backups", channel="ops")


def test_a_passage_is_short_and_shows_the_match_in_a_long_message(tmp_path):
    filler = "the build log goes on and on. " * 400
    chat = [Message("ana" * 900, filler, thread="t") for _ in range(5)]
    chat[2] = Message("bo", f"{filler} error ZX4711 {filler}", thread="t")
    index = Index(tmp_path / "chat.db", "fast")
    index.add(chat)
    (hit,) = index.search("zx4711")
    assert "error ZX4711" in hit.text
    assert 1_900 < len(hit.text) <= 2_000


@pytest.mark.parametrize("filters", [{}, {"speaker": "ana"}])
def test_a_limit_is_filled_however_long_the_threads_are(filters, tmp_path):
    index = Index(tmp_path / "chat.db", "fast")
    index.add(Message("ana" if n < 240 else "bo", "printer", thread=n // 12) for n in range(300))
    hits = index.search("printer", 15, **filters)
    assert len(set(threads(hits))) == 15
    assert any("bo:" in hit.text for hit in hits) != bool(filters)


def test_the_commands_index_and_search(tmp_path):
    def run(*arguments):
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout

    chat = [replace(CHAT[0], text=f"\x1b[2J{CHAT[0].text}"), *CHAT[1:]]
    path, export = tmp_path / "chat.db", save(chat, tmp_path / "chat.jsonl")
    # The second run finds the index inside its input.
    for _ in range(2):
        run("index", tmp_path, "-o", path, "--model", "fast")
    assert sorted(tmp_path.iterdir()) == [path, export]
    (line,) = run("search", path, "restore", "backups", "--json").splitlines()
    assert json.loads(line) == Index(path).search("restore backups")[0].to_record()
    shown = run("search", path, "restore backups", "--status", "answered")
    assert "help  2026-03-01 09:00  thread backup  answered" in shown
    assert "Answer: bo: Run pg_restore" in shown
    assert "\x1b" not in shown
    assert run("search", path, "sourdough", "--json") == ""
