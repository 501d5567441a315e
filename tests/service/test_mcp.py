import asyncio
import os
import subprocess
import sys
import threading

import pytest
from chats import braided, save
from help_desk import CHAT, THREADS
from mcp import Client, StdioServerParameters
from typer.testing import CliRunner

from unbraid import InputError, Message
from unbraid.cli import app
from unbraid.search import Index
from unbraid.service import indexing
from unbraid.service.assistant import create_server


@pytest.fixture
def index(tmp_path):
    return Index(tmp_path / "chat.db", "fast")


def call(server, name, **given):
    async def talk():
        async with Client(server) as client:
            return await client.call_tool(name, given)

    return asyncio.run(talk())


@pytest.mark.parametrize("kind", ["export", "index"])
def test_the_sdks_client_searches_reads_and_lists(kind, index, tmp_path):
    if kind == "index":
        index.add([*CHAT, Message("zed", "Where is pg_restore?", channel="private")])
        given = [str(index.path), "--channel", "help"]
    else:
        given = [str(save(CHAT, tmp_path / "chat.jsonl")), "--model", "fast"]
    (temporary := tmp_path / "temporary").mkdir()
    settings = dict(os.environ, TMPDIR=str(temporary))
    arguments = ["-m", "unbraid", "mcp", *given]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=settings)

    async def talk():
        async with Client(server) as client:

            async def ask(name, **given):
                return (await client.call_tool(name, given)).structured_content

            assert all(tool.description for tool in (await client.list_tools()).tools)
            while "indexing" in (channels := await ask("list_channels")):
                await asyncio.sleep(0.2)
            assert channels == {"channels": {"help": len(THREADS)}}
            (hit,) = (await ask("search_threads", query="pg_restore"))["threads"]
            assert hit["match"] == hit["answer_text"] == THREADS["backup"][1][1]
            assert hit["opening"] == ": ".join(THREADS["backup"][0])
            assert await ask("search_threads", query="pg_restore", speaker="cy") == {"threads": []}
            read = await ask("read_thread", channel=hit["channel"], thread=hit["thread"])
            assert [(m["speaker"], m["text"]) for m in read["messages"]] == THREADS["backup"]
            waiting = {each["thread"] for each in (await ask("list_unanswered"))["threads"]}
            assert waiting & {"cafe", "backup"} == {"cafe"}
            assert (await ask("list_unanswered", until="2026-03-01"))["total"] == 0
            for channel, error in (("help", "no thread '0'"), ("private", "no channel")):
                refused = await client.call_tool("read_thread", {"channel": channel, "thread": "0"})
                assert refused.is_error
                assert error in refused.content[0].text

    asyncio.run(talk())
    assert not any(temporary.iterdir())


def test_a_kill_ends_it_and_leaves_no_copy_of_the_chat(tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    export, settings = save(CHAT, tmp_path / "chat.jsonl"), dict(os.environ, TMPDIR=str(temporary))
    command, pipe = [sys.executable, "-m", "unbraid", "mcp", export], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=settings, bufsize=0) as server:
        server.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        assert server.stdout.readline()
        assert any(temporary.iterdir())
        server.terminate()
        assert server.wait(120) == 0
    assert not any(temporary.iterdir())


def test_it_answers_from_what_it_has_while_it_indexes(index, monkeypatch):
    monkeypatch.setattr(indexing, "_GRACE_SECONDS", 0)
    monkeypatch.setattr(indexing, "_FIRST_STEP", 20)
    waiting, allowed, add = threading.Semaphore(0), threading.Semaphore(0), index.add

    def add_when_allowed(messages):
        waiting.release()
        allowed.acquire()
        add(messages)

    monkeypatch.setattr(index, "add", add_when_allowed)
    running = indexing.Indexing(index, [*CHAT, *braided(50)])
    server = create_server(index, running)
    for count, n_hits in ((0, 0), (20, 1)):
        waiting.acquire()
        found = call(server, "search_threads", query="pg_restore").structured_content
        assert (found["indexing"], len(found["threads"])) == (True, n_hits)
        assert f"only {count} messages" in found["note"]
        allowed.release()
    running._done.result()
    assert call(server, "list_channels").structured_content.keys() == {"channels"}


def test_an_export_that_breaks_off_is_an_error_of_every_tool(index, monkeypatch):
    def broken():
        yield from CHAT
        raise InputError("line 9 is not JSON")

    monkeypatch.setattr(indexing, "_GRACE_SECONDS", 600)
    refused = call(create_server(index, indexing.Indexing(index, broken())), "list_channels")
    assert "line 9 is not JSON" in refused.content[0].text


def test_a_part_keeps_to_its_size_and_loses_nothing(index):
    said = ["ok"] * 150 + ['"\x01\n' * 4_000, "長" * 13_000, ""]
    index.add(Message(f"{n}{'名' * 120}", text, thread="t") for n, text in enumerate(said))
    server, found, part, parts = create_server(index), [], 0, 1
    while (part := part + 1) <= parts:
        result = call(server, "read_thread", channel="chat", thread="0", part=part)
        assert len(result.content[0].text) <= 12_000
        parts = result.structured_content["parts"]
        for message in result.structured_content["messages"]:
            found.append((found.pop() if message.get("continued") else "") + message["text"])
    assert found == said


def test_an_index_with_real_names_is_not_served_as_pseudonymised(index):
    index.add(CHAT)
    result = CliRunner().invoke(app, ["mcp", str(index.path), "--pseudonymise"])
    assert (result.exit_code, "has the real names" in result.output) == (2, True)
