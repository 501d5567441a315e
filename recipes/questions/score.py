"""Score the questions from raw chat to the end, on the test communities, beside a rule.

    python recipes/questions/score.py DATA [--models best fast] [--ignore-replies]

DATA is the folder that holds `modern/`. Under the rule, a message with a question mark is a
question, and another person's first reply to it is its answer. It has the first model's links.
"""

import argparse
from collections.abc import Iterable
from pathlib import Path

from stretches import Stretch, stretches

from unbraid import Message, Threader
from unbraid.insights import questions
from unbraid.insights.wording import has_question_mark, prose
from unbraid.metrics import f1
from unbraid.models.folder import SHIPPED

#: The status and the answer's id of each question, by its channel and its id.
Found = dict[tuple[str, str], tuple[str, str | None]]

GROUPS = {
    "all": lambda stretch: True,
    "English": lambda stretch: stretch.language == "en",
    "other languages": lambda stretch: stretch.language != "en",
    "new to the linkers too": lambda stretch: stretch.file.startswith("unseen/"),
}


def by_model(linked: Iterable[Message]) -> Found:
    return {(each.channel, each.id): (each.status, each.answer_id) for each in questions(linked)}


def by_rule(linked: Iterable[Message]) -> Found:
    found, askers = {}, {}
    for message in linked:
        parent = message.channel, message.reply_to
        if askers.get(parent, message.speaker_id) != message.speaker_id:
            found[parent] = "answered", message.id
            del askers[parent]
        if message.kind == "message" and has_question_mark(prose(message.text)):
            found[message.channel, message.id] = "unanswered", None
            askers[message.channel, message.id] = message.speaker_id
    return found


def scores(chosen: list[Stretch], found: Found) -> str:
    """A question counts only if it is the very message that was labelled."""
    truths = {(s.channel, name): truth for s in chosen for name, truth in s.questions.items()}
    labelled = {(stretch.channel, name) for stretch in chosen for name in stretch.labelled}
    found = {key: guess for key, guess in found.items() if key in labelled}
    truly_open, called_open = (
        {key for key, (status, _) in each.items() if status == "unanswered"}
        for each in (truths, found)
    )
    n_open = len(truly_open & called_open)
    answered = [key for key in found.keys() & truths.keys() if truths[key][0] == "answered"]
    same = sum(found[key][1] == truths[key][1] for key in answered)
    return (
        f"questions F1 {f1(len(found.keys() & truths.keys()), len(found), len(truths)):.1f}"
        f" of {len(truths)}, unanswered precision {100 * n_open / max(len(called_open), 1):.1f}"
        f" F1 {f1(n_open, len(called_open), len(truly_open)):.1f} of {len(truly_open)},"
        f" same answer {100 * same / max(len(answered), 1):.1f}"
    )


def report(test: list[Stretch], found: dict[str, Found]) -> None:
    for group, belongs in GROUPS.items():
        for name, guesses in found.items():
            print(f"{group:23}{name:9}", scores([*filter(belongs, test)], guesses))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--models", nargs="+", default=SHIPPED)
    parser.add_argument("--ignore-replies", action="store_true")
    options = parser.parse_args()
    test, found = stretches(options.data, "test"), {}
    for name in options.models:
        messages = (message for stretch in test for message in stretch.messages)
        threader = Threader.from_pretrained(name)
        linked = list(threader.link(messages, ignore_replies=options.ignore_replies))
        found.setdefault("rule", by_rule(linked))
        found[name] = by_model(linked)
    report(test, found)


if __name__ == "__main__":
    main()
