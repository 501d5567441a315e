"""A Slack bot that answers the questions that are meant for it, with the thread as its prompt.

pip install slack_bolt
SLACK_BOT_TOKEN=... SLACK_APP_TOKEN=... python examples/slack_bot.py

Turn on Socket Mode, subscribe to `message.channels`, and grant `chat:write`.
"""

from slack_bolt import App
from slack_bolt.adapter.socket_mode import SocketModeHandler

import unbraid


def answer(thread: list[unbraid.Message]) -> str:
    """Call your language model here."""
    return f"I have read {len(thread)} messages."


def converted(event: dict, channel: str) -> unbraid.Message:
    return unbraid.Message(
        event.get("user") or event.get("bot_id", ""),
        event.get("text", ""),
        channel=channel,
        id=event["ts"],
        time=float(event["ts"]),
        kind="system" if event.get("subtype", "").startswith("channel_") else "message",
        # Slack gives the thread, and not which of its messages is answered.
        thread=event.get("thread_ts"),
        meta={"bot": "bot_id" in event},
    )


def listen(app: App, state: str) -> unbraid.LiveThreader:
    me = app.client.auth_test()
    threader = unbraid.Threader.from_pretrained("fast")
    live = threader.live(state=state, durable=True, speakers={me["user_id"]: me["user"]})

    @app.event("message")
    def on_message(event: dict) -> None:
        channel = event["channel"]
        if event.get("subtype") == "message_deleted":
            live.delete(event["deleted_ts"], channel=channel)
        elif event.get("message", {}).get("subtype") == "tombstone":
            # A deleted message that has replies leaves this in its place.
            live.delete(event["message"]["ts"], channel=channel)
        elif event.get("subtype") == "message_changed":
            live.edit(converted(event["message"], channel))
        else:
            # Slack sends an event again if it is not acknowledged in time.
            is_new = not live.context(event["ts"], channel=channel, max_chars=1)
            linked = live.push(converted(event, channel))
            # `asks` is low for "thanks", and 0 for another bot.
            if is_new and linked.is_for(me["user_id"]) >= 0.5 and linked.asks >= 0.5:
                text = answer(live.context(linked.id, channel=channel, max_chars=4000))
                sent = app.client.chat_postMessage(
                    channel=channel, text=text, thread_ts=event.get("thread_ts")
                )
                # Bolt hides the bot's own messages, and they are what a follow-up answers.
                own = converted(sent["message"], channel)
                own.reply_to = linked.id
                live.push(own)

    return live


if __name__ == "__main__":
    slack = App()
    listen(slack, "slack.state")
    SocketModeHandler(slack).start()
