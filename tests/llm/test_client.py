"""Requests, the cache, and all that a server can do wrong."""

import asyncio
import logging
import threading
from dataclasses import replace

import pytest
from chats import braided
from llm_server import asked, completion, serving

from unbraid import ModelError, OutputError, Threader
from unbraid.llm import LanguageModel, reread
from unbraid.llm.asking import PATIENCE


@pytest.fixture(scope="module")
def local():
    """Three stretches."""
    return list(Threader.from_pretrained("fast").link(braided(150), ignore_replies=True))


def is_second(chat, local):
    return [text for _, text in asked(chat)] == [m.text for m in local[50:100]]


FAULTS = {
    "refused": completion(None, refusal="No."),
    "refused by a filter": completion("", "content_filter"),
    "cut off": completion("30:29 31:", "length"),
    "malformed": completion("I am sorry, but I cannot help with that."),
    "malformed by a later parent": completion(" ".join(f"{n}:{n + 1}" for n in range(80))),
    "malformed by no content": completion(None),
    "not a chat completion": (200, {"Content-Type": "text/html"}, b"<html>"),
    "not a chat completion by broken JSON": (200, {}, b'{"choi'),
    "not a chat completion by no choices": (200, {}, {"choices": []}),
    "got HTTP 400": (400, {}, {}),
    "too long": (400, {}, {"error": {"message": "the request exceeds the context size"}}),
    "over the rate limit by a gateway": (200, {}, {"error": {"code": 429}}),
    "prompt cut short": (200, {}, {**completion("30:29")[2], "usage": {"prompt_tokens": 128}}),
    "got HTTP 500": (500, {}, {}),
    "timed out": None,
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_leaves_the_local_links_and_is_counted(server, local, waits, caplog, fault):
    good = server.reply

    def reply(chat):
        if not is_second(chat, local):
            return good(chat)
        return FAULTS[fault] or (server.closing.wait() and good(chat))

    server.reply = reply
    model = LanguageModel(server.url, "mock", timeout=1 if FAULTS[fault] is None else 60)
    linked = list(reread(local, model, share=1))
    assert [(m.reply_to, m.confidence, m.meta) for m in linked[50:100]] == [
        (m.reply_to, m.confidence, {}) for m in local[50:100]
    ]
    assert any(m.meta for m in linked[:50]) and any(m.meta for m in linked[100:])
    assert "1 of 3 stretches" in caplog.text
    assert f"({fault.partition(' by ')[0]}" in caplog.text and ": 1)" in caplog.text

    server.reply, server.chats = good, []
    list(reread(local, model, share=1))
    assert [is_second(chat, local) for chat in server.chats] == [True]


def test_it_says_first_what_goes_where_and_then_pays_for_nothing_twice(
    server, model, local, caplog
):
    caplog.set_level(logging.INFO, "unbraid")
    good, said = server.reply, []
    server.reply = lambda chat: said.append(caplog.text) or good(chat)
    list(reread(local, model, share=0.3))
    assert f"{len(server.chats[0]):,} characters of chat to 127.0.0.1:" in said[0]
    whole = list(reread(local, model, share=1))
    assert list(reread(local, model, share=1)) == whole
    assert len(server.chats) == 3
    list(reread(local, LanguageModel(server.url, "other"), share=1))
    assert len(server.chats) == 6


def test_the_cache_holds_no_text_and_a_damaged_answer_is_asked_again(
    server, model, local, tmp_path
):
    good = server.reply
    server.reply = lambda chat: completion(
        f"{chat}\n{good(chat)[2]['choices'][0]['message']['content']}"
    )
    first = list(reread(local, model, share=1))
    files = [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]
    assert set("".join(path.read_text() for path in files)) <= set("0123456789:- ")
    files[0].write_bytes(b"\xff")
    assert list(reread(local, model, share=1)) == first
    assert len(server.chats) == 4


def test_answers_that_an_earlier_parser_cached_are_asked_again(server, model, local, monkeypatch):
    list(reread(local, model, share=1))
    monkeypatch.setattr("unbraid.llm.answers._CACHE_VERSION", "later")
    list(reread(local, model, share=1))
    assert len(server.chats) == 6


def test_requests_run_side_by_side(server, model, local, caplog):
    good, together = server.reply, threading.Barrier(3, timeout=30)
    server.reply = lambda chat: (together.wait(), good(chat))[1]
    list(reread(local, model, share=1))
    assert not together.broken and len(server.chats) == 3


def test_retry_after_is_honoured(server, model, local, waits):
    good, busy = server.reply, [(429, {"Retry-After": "17"}, {})]
    server.reply = lambda chat: busy.pop() if busy else good(chat)
    assert any(m.meta for m in reread(local, model, share=0.3))
    assert max(waits) == pytest.approx(17, abs=1)


def test_a_server_that_keeps_failing_is_left_alone(server, caplog):
    local = list(Threader.from_pretrained("fast").link(braided(750), ignore_replies=True))
    server.reply = lambda _: (404, {}, {})
    linked = reread(local, LanguageModel(server.url, "mock", parallel=1), share=1)
    assert list(linked) == local
    assert len(server.chats) == PATIENCE
    assert "15 of 15 stretches" in caplog.text


@pytest.mark.parametrize(("status", "problem"), [(401, "needs a key"), (402, "quota")])
def test_nothing_is_sent_once_the_key_or_the_quota_fails(server, local, caplog, status, problem):
    server.reply = lambda _: (status, {}, {})
    assert list(reread(local, LanguageModel(server.url, "mock", parallel=1), share=1)) == local
    assert len(server.chats) == 1 and problem in caplog.text


@pytest.mark.parametrize("fault", ["trickle", "gateway", "long wait"])
def test_the_timeout_is_a_deadline_and_the_stretch_is_sent_once(server, local, caplog, fault):
    server.trickle = fault == "trickle"
    server.reply = lambda _: (504 if fault == "gateway" else 429, {"Retry-After": "3600"}, {})
    assert list(reread(local, LanguageModel(server.url, "mock", timeout=2), share=0.3)) == local
    assert len(server.chats) == 1
    assert ("rate limit" if fault == "long wait" else "timed out") in caplog.text


@pytest.mark.parametrize(
    ("key", "status", "words", "problem"),
    [
        ("", 401, "", "needs a key in UNBRAID_LLM_KEY"),
        ("s3cret", 401, "", "key in UNBRAID_LLM_KEY was turned down"),
        ("s3cret", 400, "API key not valid", "key in UNBRAID_LLM_KEY was turned down"),
        ("s3cret", 429, "insufficient_quota", "quota or credit is used up"),
        ("s3cret", 400, "Your credit balance is too low", "quota or credit is used up"),
        ("s3cret", 429, "Slow down", "over the rate limit"),
        ("s3cret", 503, "Loading model", "still loading the model"),
        ("s3cret", 500, "Out of memory", "got HTTP 500 .*Out of memory"),
        ("s3cret", 404, "", "'mock' at .*: no such model"),
        ("s3cret", 200, "", "not a chat completion"),
        ("s3\ncret", 200, "", "characters that no key has"),
    ],
)
def test_the_opening_test_names_each_fault(server, monkeypatch, waits, key, status, words, problem):
    monkeypatch.setenv("UNBRAID_LLM_KEY", key)
    server.greet = lambda _: (status, {}, {"error": {"message": f"{words}, for {key}"}})
    with pytest.raises(ModelError, match=problem) as caught:
        LanguageModel(server.url, "mock")
    assert "s3cret" not in str(caught.value)


def test_an_unusable_cache_folder_is_named_before_chat_is_sent(server, model, local, tmp_path):
    (tmp_path / "cache").write_text("a file")
    with pytest.raises(OutputError, match=r"cannot use the cache folder .*UNBRAID_CACHE"):
        list(reread(local, model))
    assert not server.chats


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions"])
def test_an_address_keeps_its_query(server, ending):
    LanguageModel(f"{server.url}{ending}?api-version=2024-10-21", "mock")
    assert server.paths == {"/v1/chat/completions?api-version=2024-10-21"}


def test_it_works_inside_an_event_loop_as_in_a_notebook(server):
    async def cell():
        return LanguageModel(server.url, "mock")

    assert asyncio.run(cell()).context_size == 8_192


@pytest.mark.parametrize("reads", [4_096, 2_050])
def test_a_server_that_cuts_prompts_gets_stretches_that_fit(server, local, caplog, reads):
    """Ollama keeps all of its context of 4,096 tokens, or in some versions half."""
    server.count = lambda length: length // 3 if length // 3 <= 4_096 else reads
    wordy = [replace(m, text=m.text + " and so on" * 20) for m in local]
    linked = list(reread(wordy, LanguageModel(server.url, "mock"), share=1))
    assert f"reads only {reads:,} tokens" in caplog.text and "no usable" not in caplog.text
    assert max(map(len, server.chats)) // 3 < reads and any(m.meta for m in linked)


def test_an_answer_to_a_prompt_that_reached_the_cut_is_not_used(server, local, caplog, tmp_path):
    server.count = lambda length: min(2 * length, 4_096)
    assert list(reread(local, LanguageModel(server.url, "mock"), share=1)) == local
    assert "prompt cut short" in caplog.text
    assert not any(path.is_file() for path in (tmp_path / "cache").rglob("*"))


def test_a_context_that_holds_no_stretch_is_an_error_at_once(server):
    server.count = lambda length: min(length // 3, 512)
    with pytest.raises(ModelError, match=r"reads only 512 tokens.*raise the server's context"):
        LanguageModel(server.url, "mock")


@pytest.mark.parametrize("count", [None, 0, 1])
def test_a_server_need_not_count_tokens(server, local, caplog, count):
    server.count = lambda _: count
    assert any(m.meta for m in reread(local, LanguageModel(server.url, "mock")))
    assert not caplog.text


@pytest.mark.parametrize(("cap", "needs"), [(4_096, 300), (100_000, 20_000), (16_384, 10_000)])
def test_the_limit_suits_capped_and_thinking_models(server, local, caplog, cap, needs):
    def limited(answer):
        limit = server.requests[-1][1].get("max_tokens", cap)
        if limit > cap:
            return 400, {}, {"error": {"message": "max_tokens is too large"}}
        return answer if limit >= needs else completion(None, "length", reasoning_content="1:0")

    good = server.reply
    server.reply, server.greet = lambda chat: limited(good(chat)), lambda _: limited(None)
    linked = list(reread(local, LanguageModel(server.url, "mock", parallel=1), share=1))
    assert not caplog.text and any(m.meta for m in linked)
    too_low = [body for _, body in server.requests[2:] if body.get("max_tokens", cap) < needs]
    assert len(too_low) <= 1


def test_thinking_in_a_part_of_its_own_is_left_out(server, model, local, caplog):
    good = server.reply

    def reply(chat):
        text = good(chat)[2]["choices"][0]["message"]["content"]
        return completion([{"type": "thinking", "text": "9:1"}, {"type": "text", "text": text}])

    server.reply = reply
    assert any(m.meta for m in reread(local, model, share=1)) and not caplog.text


def test_a_wrong_address_is_an_error_at_once(waits):
    with serving() as gone:
        pass
    with pytest.raises(ModelError, match=r"127\.0\.0\.1:\d+: no connection"):
        LanguageModel(gone.url, "mock")
    for url in ("", gone.url.removeprefix("http://"), "http://127.0.0.1:port/v1"):
        with pytest.raises(ModelError, match="must look like"):
            LanguageModel(url, "mock")


def test_only_the_named_host_gets_chat_and_only_its_own_key(server, local, monkeypatch, caplog):
    with serving() as other:
        for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
            monkeypatch.setenv(name, "elsewhere")
        for name in ("OPENAI_BASE_URL", "http_proxy"):
            monkeypatch.setenv(name, other.url)
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Api-Key: elsewhere")
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setenv("UNBRAID_LLM_KEY", "mine")
        server.reply = lambda _: (307, {"Location": f"{other.url}/chat/completions"}, {})
        list(reread(local, LanguageModel(server.url, "mock")))
    assert not other.requests and "got HTTP 307" in caplog.text
    for headers, _ in server.requests:
        assert headers["Authorization"] == "Bearer mine" and "elsewhere" not in str(headers)


def test_a_model_that_takes_no_temperature_is_sent_none(server, local):
    server.greet = lambda body: (400, {}, {}) if "temperature" in body else completion("Yes")
    list(reread(local, LanguageModel(server.url, "mock")))
    assert server.requests[-1][1].keys() == {"model", "messages", "max_completion_tokens"}
