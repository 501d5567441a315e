"""The example bots, fed events of each platform's shape through its own library, offline."""

import asyncio
import runpy
from pathlib import Path

import discord
import pytest
from slack_bolt import App, BoltRequest
from slack_sdk import WebClient
from slack_sdk.web import SlackResponse

EXAMPLES = Path(__file__).parents[1] / "examples"


def user(number, name):
    return {"id": str(number), "username": name, "discriminator": "0", "avatar": None}


def discord_message(number, author, content, **more):
    empty = {name: [] for name in ("mentions", "mention_roles", "attachments", "embeds")}
    flags = dict.fromkeys(("tts", "mention_everyone", "pinned"), False)
    place = {"id": str(number), "channel_id": "50", "type": 0, "edited_timestamp": None}
    return empty | flags | place | {"author": author, "content": content} | more


ANA, ME = user(1, "ana"), user(9, "helper") | {"bot": True}


def play_discord(state, *events):
    """Return the bot's live threader, and what it sent."""
    sent = []

    async def send_message(channel, *, params):
        sent.append(params.payload["content"])
        return discord_message(199, ME, sent[-1])

    async def play():
        async with runpy.run_path(EXAMPLES / "discord_bot.py")["Bot"](state) as bot:
            gateway, bot.http.send_message = bot._connection, send_message
            gateway.user = discord.ClientUser(state=gateway, data=ME)
            await bot.setup_hook()
            for kind, event in events:
                gateway.parsers[kind](event)
                await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})
            return bot.live

    return asyncio.run(play()), sent


def test_the_discord_bot_answers_questions_with_the_thread_as_it_now_is(tmp_path):
    reply = {"type": 19, "message_reference": {"message_id": "101", "channel_id": "50"}}
    live, sent = play_discord(
        tmp_path / "state",
        ("MESSAGE_CREATE", discord_message(101, ANA, "has anyone seen my kets?")),
        ("MESSAGE_UPDATE", discord_message(101, ANA, "has anyone seen my keys?")),
        ("MESSAGE_CREATE", discord_message(102, ANA, "<@9> where can I find them?", **reply)),
        ("MESSAGE_CREATE", discord_message(103, ANA, "thanks <@9>", **reply)),
        ("MESSAGE_DELETE", {"id": "101", "channel_id": "50"}),
    )
    assert [message.id for message in live.context(102, channel=50)] == ["102", "103"]
    assert sent == ["I have read 2 messages, starting with: has anyone seen my keys?"]


def test_the_discord_bot_erases_in_bulk_and_takes_no_forward_for_a_reply(tmp_path):
    forward = {"message_reference": {"type": 1, "message_id": "7", "channel_id": "60"}}
    live, _ = play_discord(
        tmp_path / "state",
        ("MESSAGE_CREATE", discord_message(101, ANA, "one")),
        ("MESSAGE_CREATE", discord_message(102, ANA, "two")),
        ("MESSAGE_CREATE", discord_message(103, ANA, "", **forward)),
        ("MESSAGE_DELETE_BULK", {"ids": ["101", "102"], "channel_id": "50"}),
    )
    assert live.context(101, channel=50) == live.context(102, channel=50) == []
    assert [message.reply_source for message in live.context(103, channel=50)] == ["inferred"]


@pytest.fixture
def slack(tmp_path, monkeypatch):
    """Return the bot's live threader, what it has sent, and a function that sends it events."""
    sent, latest = [], {}

    def api_call(client, method, *, json=None, **_):
        data = {"ok": True, "user_id": "U9", "user": "helper", "bot_id": "B9", "team_id": "T1"}
        if method == "chat.postMessage":
            sent.append(json["text"])
            said = {"text": sent[-1], "ts": f"{latest['ts']}5", "thread_ts": json.get("thread_ts")}
            data["message"] = {"user": "U9", "bot_id": "B9", **said}
        blank = {"http_verb": "POST", "api_url": "", "req_args": {}, "headers": {}}
        return SlackResponse(client=client, data=data, status_code=200, **blank)

    def send(*events):
        for event in events:
            latest.update(event)
            body = {"type": "event_callback", "team_id": "T1"}
            body["event"] = {"type": "message", "channel": "C1", **event}
            assert app.dispatch(BoltRequest(body=body, mode="socket_mode")).status == 200

    monkeypatch.setattr(WebClient, "api_call", api_call)
    app = App(token="xoxb-test", signing_secret="unused", process_before_response=True)
    live = runpy.run_path(EXAMPLES / "slack_bot.py")["listen"](app, tmp_path / "state")
    return live, sent, send


def said(second, user, text, **more):
    return {"user": user, "text": text, "ts": f"{1_700_000_000 + second}.0", **more}


@pytest.mark.parametrize("has_replies", [False, True])
def test_the_slack_bot_answers_once_and_keeps_its_own_message(slack, has_replies):
    live, sent, send = slack
    asked = said(0, "U1", "<@U9> where can I find the kets?")

    def thread():
        return [message.text for message in live.context(f"{asked['ts']}5", channel="C1")]

    send(asked, asked, {"subtype": "message_changed", "message": asked | {"text": "<@U9> keys?"}})
    assert thread() == ["<@U9> keys?", *sent]
    assert sent == ["I have read 1 messages."]
    if has_replies:
        send({"subtype": "message_changed", "message": asked | {"subtype": "tombstone"}})
    else:
        send({"subtype": "message_deleted", "deleted_ts": asked["ts"]})
    assert thread() == sent


def test_the_slack_bot_answers_a_follow_up_in_a_thread_and_no_thanks(slack):
    _, sent, send = slack
    root = said(0, "U1", "the deploy key expires this week")
    inside = {"thread_ts": root["ts"]}
    send(root, said(20, "U1", "<@U9> how do I rotate a key?", **inside))
    send(said(50, "U1", "and how do I do that for a service account?", **inside))
    assert len(sent) == 2
    send(said(80, "U1", "thanks", **inside), said(90, "U1", "ok", **inside))
    assert len(sent) == 2


def test_the_slack_bot_lets_two_people_talk_under_its_post(slack):
    _, sent, send = slack
    asked = said(0, "U1", "<@U9> how do I rotate a key?")
    inside = {"thread_ts": f"{asked['ts']}5"}
    send(asked, said(30, "U2", "<@U1> I rotated ours last week", **inside))
    send(said(60, "U1", "how long did it take you?", **inside))
    assert len(sent) == 1
