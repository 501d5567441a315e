"""Cut a channel into the stretches that a language model reads, one in each request.

The cuts depend on the chat alone, and never on the local model's links. So cached answers still
serve after a change of model or share, and after the chat has grown.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from unbraid.chat import Message
from unbraid.chat.clock import Clock
from unbraid.chat.identity import given_thread
from unbraid.llm.prompt import GUIDE, NOTES, Prompt, estimate_tokens, make_prompt, render_stretch
from unbraid.threader.given import is_root
from unbraid.threader.options import LinkOptions

#: The most messages that one request asks about, and the most that it shows before them.
STRETCH, CONTEXT = 50, 30
#: The smallest context size in tokens that holds the guide, and two of the longest lines.
LEAST_CONTEXT = 2_048
#: The tokens allowed for the server's chat template.
TEMPLATE = 100
# The tokens of a line's number and silence, and of its pair in the answer.
_PER_LINE = 10


class Line(NamedTuple):
    """A spoken message, with its place in the whole chat and its channel's clock in seconds."""

    serial: int
    message: Message
    clock: float
    tokens: int


@dataclass
class Stretch:
    """Consecutive spoken messages of one channel or topic. Those before `first` are context."""

    lines: list[Line]
    first: int

    @cached_property
    def prompt(self) -> Prompt:
        return make_prompt([line.message for line in self.lines], self.first)

    def allows(self, child: int, parent: int | None, options: LinkOptions) -> bool:
        """Return whether an answer keeps to the message's given thread and the user's limits.

        "No parent" is also ruled out where the local model's choice lies before the stretch.
        """
        message = self.lines[child].message
        if (thread := given_thread(message)) is not None and not is_root(message):
            if parent is None:
                return thread == message.id
            other = self.lines[parent].message
            return thread in (given_thread(other), other.id)
        if parent is None:
            is_shown = any(line.message.id == message.reply_to for line in self.lines)
            return message.reply_to is None or (is_shown and not options.single_thread)
        clocks = [line.clock for line in self.lines[parent : child + 1]]
        silence = max(later - earlier for earlier, later in pairwise(clocks))
        return options.max_gap is None or silence <= options.max_gap


def cut(channel: Iterable[tuple[int, Message]], context_size: int) -> Iterator[Stretch]:
    """Yield stretches that cover every message whose parent is not given.

    Args:
        channel: Its spoken messages in order, each after its place in the whole chat.
        context_size: The tokens that a request and its answer may take together.
    """
    room = context_size - estimate_tokens(GUIDE + NOTES) - TEMPLATE
    clock, before, own = Clock(), list[Line](), list[Line]()
    for serial, message in channel:
        size = estimate_tokens(render_stretch([message], 1)) + _PER_LINE
        if message.reply_source == "given" or given_thread(message) is not None:
            size += estimate_tokens(" (replies to an earlier message)")
        line = Line(serial, message, clock.advance(message.time), size)
        if own and (len(own) == STRETCH or _tokens([*before, *own, line]) > room):
            yield from _worth_asking(before, own)
            before, own = before + own, []
        if own or message.reply_source != "given":
            if not own:
                before = before[-CONTEXT:]
                while before and _tokens(before) > min(room // 2, room - size):
                    del before[0]
            own.append(line)
        else:
            before = [*before[-CONTEXT:], line]
    yield from _worth_asking(before, own)


def _worth_asking(before: list[Line], own: list[Line]) -> Iterator[Stretch]:
    """Yield the stretch, unless all that it asks about is the channel's first message."""
    stretch = Stretch(before + own, len(before))
    if any(stretch.prompt.asked):
        yield stretch


def _tokens(lines: list[Line]) -> int:
    return sum(line.tokens for line in lines)
