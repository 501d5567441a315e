"""Cut comment trees into dialogues in which each reply's parent is a candidate.

Taken in time order, a large tree puts most parents out of reach, and a path from its root would
make every parent the previous message. So a reply joins its parent's dialogue while it can reach
the parent there. Otherwise it opens a new dialogue with a copy of the parent, which later replies
to that parent join. Every reply is thus a response once, among its siblings and cousins.
"""

from collections.abc import Iterable, Iterator
from itertools import count

from unbraid.chat import Message
from unbraid.chat.identity import key, only_given, scope, without_links
from unbraid.chat.store import DiskCache
from unbraid.errors import TrainingError
from unbraid.trainers.emvi.recipe import PretrainRecipe


def tree_dialogues(messages: Iterable[Message], recipe: PretrainRecipe) -> Iterator[Message]:
    """Yield the messages with no links, and with a dialogue's name as their channel.

    A message that is no known reply stays in its own channel, which `make_chunk` cuts every
    `dialogue_length` messages. A reply whose parent is missing opens a dialogue.
    """
    length, reach = recipe.corpus.dialogue_length, recipe.e_step.window
    if length > recipe.features.n_candidates:
        raise TrainingError(
            "corpus.trees needs a corpus.dialogue_length of at most "
            f"{recipe.features.n_candidates}, so that all of a dialogue's messages are candidates"
        )
    if not recipe.shares_dialogues:
        reach = min(reach, recipe.tokens.max_messages - 1)
    # Each dialogue's spoken messages so far, and each message's latest dialogue and place in it.
    sizes, places, numbers = DiskCache(), DiskCache(), count()

    def placed(message: Message, dialogue: str) -> Message:
        if message.kind != "system":
            size = sizes.get(dialogue) or 0
            sizes[dialogue] = size + 1
            places[key(scope(message), message.id)] = dialogue, size, message
        copy = without_links(message)
        copy.channel = dialogue
        return copy

    for message in map(only_given, messages):
        dialogue = f"channel {scope(message)}"
        if message.reply_to and (found := places.get(key(scope(message), message.reply_to))):
            dialogue, place, parent = found
            size = sizes.get(dialogue)
            if size - place > reach or size // length > place // length:
                dialogue = f"branch {next(numbers)}"
                yield placed(parent, dialogue)
        elif message.reply_to or "unresolved_reply_to" in message.meta:
            dialogue = f"branch {next(numbers)}"
        yield placed(message, dialogue)
