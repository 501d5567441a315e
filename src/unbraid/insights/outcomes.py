"""What came of a thread, which follows from its questions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from unbraid.chat import Message
from unbraid.insights.finding import Question, questions
from unbraid.insights.judge import Status
from unbraid.insights.lines import is_bot, seconds_between


@dataclass(frozen=True)
class Outcome:
    """What came of a thread.

    Attributes:
        status: That of its first question, or None where nothing was asked.
        answer_id: That of its first question, unless the answer lies in another thread.
        first_response_seconds: From the thread's opening until another person, not a bot, replied.
        open_questions: How many of its questions are unanswered.
    """

    status: Status | None = None
    answer_id: str | None = None
    first_response_seconds: float | None = None
    open_questions: int = 0


def outcome(thread: Sequence[Message]) -> Outcome:
    """Return what came of a thread, given its messages in order.

    An answer that was threaded apart is missed: `questions` sees the whole channel.
    """
    as_one = [replace(message, channel=None, thread="") for message in thread]
    return outcome_of(questions(as_one), thread)


def outcome_of(asked: Iterable[Question], thread: Iterable[Message] = ()) -> Outcome:
    """Return what came of a thread, given its questions and, for the wait, its messages."""
    wait, remaining = _first_response(thread), iter(asked)
    if (first := next(remaining, None)) is None:
        return Outcome(first_response_seconds=wait)
    n_open = (first.status == "unanswered") + sum(each.status == "unanswered" for each in remaining)
    answer_id = first.answer_id if first.answer_thread == first.thread else None
    return Outcome(first.status, answer_id, wait, n_open)


def _first_response(thread: Iterable[Message]) -> float | None:
    spoken = (each for each in thread if each.kind == "message" and not each.meta.get("bot"))
    opening = next(spoken, None)
    for reply in spoken:
        if opening and reply.speaker_id != opening.speaker_id and not is_bot(reply):
            return seconds_between(opening.time, reply.time)
    return None
