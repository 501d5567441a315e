"""A Discord bot that answers the questions that are meant for it, with the thread as its prompt.

pip install discord.py
DISCORD_TOKEN=... python examples/discord_bot.py

Turn on the Message Content intent in the bot's settings.
"""

import asyncio
import os

import discord

import unbraid


def answer(thread: list[unbraid.Message]) -> str:
    """Call your language model here."""
    return f"I have read {len(thread)} messages, starting with: {thread[0].text[:100]}"


def converted(message: discord.Message) -> unbraid.Message:
    # A forward has a reference too, which points at the original.
    is_reply = message.type is discord.MessageType.reply and message.reference
    return unbraid.Message(
        message.author.display_name,
        message.content,
        channel=message.channel.id,
        id=message.id,
        speaker_id=message.author.id,
        time=message.created_at,
        kind="system" if message.is_system() else "message",
        reply_to=message.reference.message_id if is_reply else None,
        meta={"bot": message.author.bot},
    )


class Bot(discord.Client):
    def __init__(self, state: str) -> None:
        intents = discord.Intents(guilds=True, messages=True, message_content=True)
        super().__init__(intents=intents, allowed_mentions=discord.AllowedMentions.none())
        self.state = state

    async def setup_hook(self) -> None:
        names = {self.user.id: [self.user.display_name, "bot"]}
        threader = unbraid.Threader.from_pretrained("fast")
        self.live = threader.live(state=self.state, durable=True, speakers=names)

    async def on_message(self, message: discord.Message) -> None:
        # The bot's own messages arrive here too, and they are what a follow-up answers.
        linked = self.live.push(converted(message))
        # `asks` is low for "thanks", and 0 for another bot.
        if linked.is_for(self.user.id) >= 0.5 and linked.asks >= 0.5:
            thread = self.live.context(linked.id, channel=linked.channel, max_chars=4000)
            await message.reply(answer(thread))

    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        self.live.edit(converted(event.message))

    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        self.live.delete(event.message_id, channel=event.channel_id)

    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        for id in event.message_ids:
            await asyncio.to_thread(self.live.delete, id, channel=event.channel_id)


if __name__ == "__main__":
    Bot("discord.state").run(os.environ["DISCORD_TOKEN"])
