"""Named numbers about a line among its surroundings. None of them depends on the language."""

from collections.abc import Iterable, Iterator
from functools import cache
from math import log1p
from operator import itemgetter

from unbraid.insights.habits import NO_HABITS
from unbraid.insights.lines import Line, Scene, is_bot, seconds_between

Cues = dict[str, float]

#: A speaker's lines that are at most so many seconds apart may be parts of one request.
_ONE_BREATH = 600
#: The signs of a neighbouring line that count.
_TELLING = ("asks", "helps", "thanks", "question_mark", "length")
_telling = itemgetter(*_TELLING)


def line_cues(line: Line) -> Cues:
    """Describe a linked message by itself, which is all that is known of a live one."""
    message = line.message
    return line.signs | {
        "asks_logit": line.logit,
        "unlinked": message.reply_source is None,
        "replies": message.reply_to is not None,
        "reply_given": message.reply_to is not None and message.reply_source == "given",
        "thread_given": message.thread_source == "given",
        "link_doubt": 1 - (1 if message.confidence is None else message.confidence),
        "addressed": message.addressee_id not in (None, message.speaker_id),
    }


def ask_cues(scene: Scene) -> Cues:
    """Describe a line that may be a question."""
    line, parent, opening = scene.line, scene.parent, scene.opening
    own_earlier, others_earlier = _by_speaker(scene.earlier, line)
    own_parent = parent is not None and parent.same_speaker(line)
    said_before = list(_same_breath(line, reversed(scene.before)))
    said_after = list(_same_breath(line, scene.later))
    sequels = {line.place, *(each.place for each in said_after)}
    _, replies = _by_speaker((each for each in scene.later if each.parent in sequels), line)
    direct = [each for each in replies if each.parent == line.place]
    own_later, others_later = _by_speaker((e for e in scene.later if e.thread == line.thread), line)
    around = [*scene.before, *scene.later[:5]]
    own_opening = opening is not line and opening.same_speaker(line)
    return {
        **line_cues(line),
        "own_parent": own_parent,
        "parent_gap": _gap(parent, line),
        "silence_before": _gap(scene.before[-1] if scene.before else None, line),
        "own_opening": own_opening,
        "own_opening_asks": own_opening * opening.signs["asks"],
        # Whoever turns to the person that asked is most often helping.
        "other_opening_asks": (not opening.same_speaker(line)) * opening.signs["asks"],
        "to_opener": parent is not None and not own_parent and parent.same_speaker(opening),
        "opener_replies": any(each.same_speaker(opening) for each in replies),
        "spoke_just_before": sum(each.same_speaker(line) for each in scene.before) / 3,
        "reply_pressed": any(each.message.reply_source == "given" for each in direct),
        "reply_gap": _gap(line, replies[0] if replies else None),
        "best_of_breath": all(line.logit > each.logit for each in said_before + said_after),
        "lead_in_breath": _lead(line, said_before + said_after),
        "usual_length": sum(each.signs["length"] for each in around) / max(len(around), 1),
        "usual_asking": sum(each.signs["asks"] for each in around) / max(len(around), 1),
        "like_parent": float(line.subject @ parent.subject) if parent else 0,
        "like_opening": float(line.subject @ opening.subject),
        "answers_parent": line.answers(parent) if parent else 0,
        "best_answer": max((each.answers(line) for each in replies[:8]), default=0),
        **line.habits.cues("speaker"),
        **(parent.habits if parent and not own_parent else NO_HABITS).cues("addressee"),
        **(direct[0].habits if direct else NO_HABITS).cues("replier"),
        **_most("parent", [parent] if parent and not own_parent else []),
        **_most("own_earlier", own_earlier),
        **_most("others_earlier", others_earlier[-3:]),
        **_most("said_before", said_before),
        **_most("said_after", said_after),
        **_most("direct", direct),
        **_most("replies", replies),
        **_most("own_later", [each for each in own_later if each.place not in sequels][:3]),
        **_most("others_later", others_later[:4]),
    }


def candidates(scene: Scene) -> list[Line]:
    """Return the lines that may settle the question: none is a bot's."""
    return [each for each in scene.later if not is_bot(each.message)]


def answer_cues(scene: Scene) -> Iterator[Cues]:
    """Describe each of the `candidates` as the line that settles the question."""
    line, later = scene.line, candidates(scene)
    known = {each.place: each for each in [line, *scene.later]}
    # How many links lead from each line to the question, and how many of them are by others.
    depths, turns = {line.place: 0}, {line.place: 0}
    for each in scene.later:
        if each.parent in depths:
            depths[each.place] = depths[each.parent] + 1
            turns[each.place] = turns[each.parent] + (not each.same_speaker(line))
    asked = {f"question_{name}": value for name, value in line_cues(line).items()}
    asked |= line.habits.cues("asker")
    fits = [each.answers(line) for each in later]
    n_direct = sum(turns.get(each.place) == 1 and not each.same_speaker(line) for each in later)
    n_others = n_in_thread = own_asks = others_ask = help_so_far = 0.0
    speakers: set[str | None] = set()
    for at, each in enumerate(later):
        own, message, parent = each.same_speaker(line), each.message, known.get(each.parent or -1)
        in_thread, follows = each.thread == line.thread, each.place in depths
        replies = [other for other in later[at + 1 :] if other.parent == each.place]
        reactions = [other for other in later[at + 1 : at + 5] if other.same_speaker(line)]
        yield {
            **line_cues(each),
            **each.habits.cues("speaker"),
            **asked,
            "own": own,
            "own_solves": own * each.signs["solves"],
            "own_after_help": own * min(help_so_far, 1),
            "direct": each.parent == line.place,
            "direct_pressed": each.parent == line.place and message.reply_source == "given",
            "follows": follows,
            "depth": log1p(depths.get(each.place, 0)),
            "first_turn": turns.get(each.place) == 1 and not own,
            "n_first_turns": log1p(n_direct),
            "in_thread": in_thread,
            "to_asker": parent is not None and parent.same_speaker(line),
            "to_self": parent is not None and parent.same_speaker(each),
            "to_earlier": each.parent is not None and each.parent < line.place,
            "to_other_question": parent.signs["asks"] if parent and parent is not line else 0,
            "turns_to_asker": each.turns_to(line),
            "asker_turned_to": line.turns_to(each),
            "spoke_in_thread": any(each.same_speaker(other) for other in scene.earlier),
            "spoke_since": message.speaker_id in speakers,
            "distance": log1p(each.place - line.place) / 2,
            "gap": _gap(line, each),
            "likeness": line.likeness(each),
            "fit": fits[at],
            "fit_below_best": max(fits) - fits[at],
            "shared_subject": float(line.subject @ each.subject),
            "others_since": log1p(n_others),
            "in_thread_since": log1p(n_in_thread),
            "asker_asked_since": min(own_asks, 2),
            "others_asked_since": min(others_ask, 2),
            "help_since": min(help_so_far, 2),
            "n_replies": log1p(len(replies)),
            **_most("asker_replies", _by_speaker(replies, line)[0]),
            **_most("asker_reacts", reactions[:1]),
        }
        speakers.add(message.speaker_id)
        n_others += not own
        n_in_thread += in_thread and not own
        own_asks += own * each.signs["asks"]
        others_ask += (not own) * each.signs["asks"]
        help_so_far += (follows and not own) * each.signs["helps"]


def _by_speaker(lines: Iterable[Line], line: Line) -> tuple[list[Line], list[Line]]:
    """Split lines into those by this line's speaker, and those by other people."""
    own, others = [], []
    for each in lines:
        if each.same_speaker(line):
            own.append(each)
        elif not is_bot(each.message):
            others.append(each)
    return own, others


def _same_breath(line: Line, neighbours: Iterable[Line]) -> Iterator[Line]:
    """Yield the speaker's own lines, until another person speaks in the thread or time passes."""
    for each in neighbours:
        if not each.same_speaker(line):
            if each.thread == line.thread:
                return
            continue
        first, second = (each, line) if each.place < line.place else (line, each)
        wait = seconds_between(first.message.time, second.message.time)
        if (wait or 0) > _ONE_BREATH or second.place - first.place > 5:
            return
        yield each


def _lead(line: Line, others: list[Line]) -> float:
    """Return how much more like a question the line is than the likeliest of the others."""
    lead = min((line.logit - each.logit for each in others), default=3)
    return max(min(lead, 3), -3) / 3


def _gap(earlier: Line | None, later: Line | None) -> float:
    seconds = earlier and later and seconds_between(earlier.message.time, later.message.time)
    return log1p(seconds or 0) / 5


def _most(name: str, lines: list[Line]) -> Cues:
    """Return the number of the lines, and the largest of each telling sign among them."""
    rows = [_telling(each.signs) for each in lines] or [(0,) * len(_TELLING)]
    most = dict(zip(_names(name), map(max, zip(*rows, strict=True)), strict=True))
    return most | {name: log1p(len(lines))}


@cache
def _names(group: str) -> list[str]:
    return [f"{group}_{sign}" for sign in _TELLING]
