"""The two uses of a language model: to settle doubtful links, and to label chat for `adapt`."""

from collections.abc import Generator, Iterable, Iterator
from dataclasses import replace
from statistics import fmean

from unbraid.chat import Message
from unbraid.chat.identity import identify
from unbraid.llm.asking import Asker
from unbraid.llm.backlog import Answer, Backlog, set_aside
from unbraid.llm.client import LanguageModel
from unbraid.llm.relinking import Relinker
from unbraid.llm.stretches import Line, Stretch
from unbraid.llm.trust import Trust
from unbraid.settings import require
from unbraid.threader.given import without_rooms
from unbraid.threader.options import Duration, LinkOptions, link_options


def reread(
    linked: Iterable[Message],
    model: LanguageModel,
    *,
    share: float = 0.3,
    single_thread: bool = False,
    max_gap: Duration | None = None,
    min_confidence: float = 0.0,
) -> Generator[Message, None, None]:
    """Yield the output of `Threader.link` again, with its most doubtful stretches read anew.

    All the messages go into a temporary file before the first request. A link that the language
    model chose has `meta["linked_by"] == "llm"`.

    Args:
        share: How much to read, of the messages whose parent is not given.
        single_thread, max_gap, min_confidence: Those that `link` was given.
    """
    require(0 <= share <= 1, "share must be between 0 and 1")
    return _reread(
        linked, model, share, link_options(single_thread, max_gap, min_confidence, True, ())
    )


def _reread(
    linked: Iterable[Message], model: LanguageModel, share: float, options: LinkOptions
) -> Generator[Message, None, None]:
    asker = Asker(model)
    with set_aside(linked) as backlog:
        backlog.plan(model.context_size, _doubt)
        trust = Trust()
        for line, answer in _answers(backlog, asker, share * backlog.n_open, options):
            backlog.record(line.serial, answer)
            trust.observe(line.message.confidence or 0.0, answer.parent == line.message.reply_to)
        relinker = Relinker(trust, options.min_confidence)
        for message, found in backlog.answered():
            yield relinker.relink(message, found)


def label(
    messages: Iterable[Message],
    model: LanguageModel,
    *,
    count: int = 5_000,
    single_thread: bool = False,
) -> Generator[Message, None, None]:
    """Yield the messages for `adapt`, about `count` of them with a new given parent or start.

    Those have `meta["linked_by"] == "llm"`. They fill whole stretches from all over the chat.
    """
    asker, messages = Asker(model), identify(messages)
    with set_aside(messages if single_thread else without_rooms(messages)) as backlog:
        # A digest is as good as a random draw, and draws much the same from a grown chat.
        backlog.plan(model.context_size, lambda stretch: int(stretch.prompt.digest[:12], 16))
        for line, answer in _answers(backlog, asker, count, LinkOptions(single_thread)):
            backlog.record(line.serial, answer)
        for message, found in backlog.answered():
            if found is not None:
                meta = {**message.meta, "linked_by": "llm"}
                message = replace(message, reply_to=found.parent, reply_source="given", meta=meta)
            yield message


def _doubt(stretch: Stretch) -> float:
    """Return the share of its messages expected in a wrong thread. Doubtful links break ties."""
    asked = (stretch.lines[number].message for number in stretch.prompt.asked)
    return 1 - fmean(0.99 * (m.thread_confidence or 0) + 0.01 * (m.confidence or 0) for m in asked)


def _answers(
    backlog: Backlog, asker: Asker, n_messages: float, options: LinkOptions
) -> Iterator[tuple[Line, Answer]]:
    """Have the foremost stretches read, and yield each answer that keeps to the rules."""
    count = asker.announce(backlog.foremost(n_messages))
    for stretch, parents in asker.ask(backlog.foremost(n_messages), count):
        ids = [line.message.id for line in stretch.lines]
        for child, parent in parents.items():
            if stretch.allows(child, parent, options):
                yield stretch.lines[child], Answer(None if parent is None else ids[parent])
