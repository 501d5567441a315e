import os
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import pytest
from help_desk import CHAT, contents

from unbraid import InputError, OutputError
from unbraid.search import Index, database

KILLED = """
import os, sys
from unbraid import Message
from unbraid.search import Index, database
database.save_settings = lambda connection, **_: (
    connection.execute("PRAGMA cache_size = 1"),
    connection.execute("UPDATE messages SET text = hex(randomblob(9999))"),
    os._exit(9),
)
Index(sys.argv[1], "fast").add([Message("zed", "a new message about wifi", channel="help")])
"""


@pytest.fixture
def index(tmp_path):
    index = Index(tmp_path / "chat.db", "fast")
    index.add(CHAT)
    return index


def change(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute(statement)


def another_programs(path):
    path.unlink()
    change(path, "CREATE TABLE invoices (total)")


@pytest.mark.parametrize(
    ("harm", "error"),
    [
        (lambda path: path.write_text("ana: this is an export\n" * 99), "is not an index"),
        (another_programs, "not an index that unbraid made"),
        (lambda path: change(path, "PRAGMA user_version = 2"), "format 2, from a newer release"),
        (lambda path: os.truncate(path, path.stat().st_size // 2), "is damaged"),
        (lambda path: change(path, "DROP TABLE settings"), "is damaged"),
        (
            lambda path: path.write_bytes(path.read_bytes()[:8192].ljust(path.stat().st_size)),
            "is damaged",
        ),
    ],
)
def test_a_file_that_cannot_be_used_is_named_and_left_alone(index, harm, error):
    harm(index.path)
    before = index.path.read_bytes()
    for use in (lambda: index.search("wifi"), lambda: index.add(CHAT)):
        with pytest.raises(InputError, match=error):
            use()
    assert index.path.read_bytes() == before


@pytest.mark.parametrize(
    "harm", ["UPDATE vectors SET vector = x'00'", "UPDATE messages SET meta = '{', text = 7"]
)
def test_damage_within_a_row_is_named(index, harm):
    change(index.path, harm)
    with pytest.raises(InputError, match="is damaged"):
        index.search("wifi")


@pytest.mark.parametrize("name", ["chat.db", "."])
def test_a_search_makes_no_file(name, tmp_path):
    with pytest.raises(InputError, match="there is no index"):
        Index(tmp_path / name).search("wifi")
    assert not any(tmp_path.iterdir())


def test_a_run_keeps_out_other_writers_but_no_reader(index, monkeypatch):
    monkeypatch.setattr(database, "_WAIT_SECONDS", 0)
    with database.writing(index.path) as connection:
        connection.execute("DELETE FROM messages")
        assert index.search("wifi")
        with pytest.raises(OutputError, match="another run is writing"):
            index.add(CHAT)
        modes = {stat.S_IMODE(file.stat().st_mode) for file in index.path.parent.iterdir()}
        assert modes == {0o600}


def test_a_killed_run_leaves_the_index_as_it_was(index):
    before, stored = index.path.read_bytes(), contents(index.path)
    assert subprocess.run([sys.executable, "-c", KILLED, index.path], check=False).returncode == 9
    assert index.path.with_name("chat.db-wal").stat().st_size
    assert contents(index.path) == stored
    assert index.path.read_bytes() == before
    assert index.add(CHAT).added == 0


def test_a_first_run_that_fails_leaves_no_file(tmp_path):
    def interrupted():
        yield from CHAT
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Index(tmp_path / "chat.db", "fast").add(interrupted())
    assert not any(tmp_path.iterdir())


def test_a_search_sees_what_another_run_added(tmp_path):
    reader, writer = (Index(tmp_path / "chat.db", "fast") for _ in range(2))
    writer.add(CHAT[:3])
    assert not reader.search("wifi")
    writer.add(CHAT[3:])
    assert reader.search("wifi")
