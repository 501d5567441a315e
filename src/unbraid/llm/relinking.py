"""Work out threads and addressees again, once some parents have changed."""

from unbraid.chat import Message
from unbraid.chat.identity import key, only_given, scope
from unbraid.chat.store import DiskCache
from unbraid.llm.backlog import Answer
from unbraid.llm.trust import ON_LINKS, ON_THREADS, Trust
from unbraid.models.config import Decoding
from unbraid.threader.channel import IdleChannels
from unbraid.threader.options import LinkOptions
from unbraid.threader.resolver import LinkedMessage, Resolver, rounded

_LEAST = 1e-4


class Relinker:
    """Takes every linked message in order, with the language model's answer where it has one."""

    def __init__(self, trust: Trust, min_confidence: float) -> None:
        self._trust, self._min_confidence = trust, min_confidence
        # Rooms are untangled already, so a message that still has its post's thread keeps it.
        self._resolver = Resolver(Decoding(), DiskCache(), LinkOptions(single_thread=True))
        self._channels, self._readdressed = IdleChannels(), DiskCache()

    def relink(self, local: Message, answer: Answer | None) -> Message:
        """Return a copy with its final parent, thread, confidences and addressees."""
        channel = self._channels.take(name := scope(local))
        roster = channel.history.roster
        person, named = roster.read(local)
        self._channels.put(name, channel)

        message = only_given(local)
        message.embedding = local.embedding
        parent = self._resolver.recall(local.channel, local.reply_to)
        of_link, of_thread = local.confidence or 0.0, local.thread_confidence or 0.0
        is_taken = False
        if answer is not None:
            chosen = self._resolver.recall(local.channel, answer.parent)
            link = self._trust.weigh(of_link, answer.parent == local.reply_to, ON_LINKS)
            thread = self._trust.weigh(of_thread, _thread(chosen) == _thread(parent), ON_THREADS)
            is_taken = link[1] >= link[0] and max(link[1], thread[1]) >= self._min_confidence
            if is_taken:
                parent, of_link, of_thread = chosen, link[1], thread[1]
                message.meta = {**message.meta, "linked_by": "llm"}
            else:
                of_link, of_thread = link[0], thread[0]

        # The local model's addressees come from all its candidates, so they are kept where they
        # still hold. Following on from oneself takes over the parent's, which may have changed.
        follows_on = parent is not None and parent.person == person
        if is_taken or (follows_on and self._readdressed.get(key(local.channel, local.reply_to))):
            kept, self._readdressed[key(local.channel, local.id)] = None, True
        else:
            kept = [(who, roster.display_name(who), p) for who, p in local.addressees.items()]
        self._resolver.resolve(message, person, [(parent, max(of_link, _LEAST))], named, kept)
        if kept is not None:
            message.addressees = local.addressees
            message.addressee, message.addressee_id = local.addressee, local.addressee_id
        if message.reply_source != "given":
            message.confidence = rounded(of_link)
            if message.thread_source != "given":
                message.thread_confidence = rounded(max(of_link, of_thread))
        return message


def _thread(parent: LinkedMessage | None) -> str | None:
    return parent.thread if parent else None
