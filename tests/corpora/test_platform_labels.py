import random
from dataclasses import replace

import pytest
from chats import braided, save

from unbraid import Message
from unbraid.datasets import load_links
from unbraid.datasets.variations import Variation, vary
from unbraid.evaluation import evaluate_links
from unbraid.evaluation.links import score_parents, score_rules


def partly_recorded(folder):
    """Every link is labelled, and every third reply is the platform's own."""
    chat = [
        replace(m, meta={"labelled_by": "platform" if m.reply_to and n % 3 == 0 else "model"})
        for n, m in enumerate(braided(90))
    ]
    save(chat, folder / "test.jsonl")
    return load_links(f"chat:{folder}", "test")


def test_a_folder_may_hold_a_file_for_each_split(tmp_path):
    save(braided(30), tmp_path / "train.jsonl")
    save(braided(10), tmp_path / "test.jsonl")
    sizes = {
        split: [len(channel.labelled) for channel in load_links(f"chat:{tmp_path}", split)]
        for split in ("train", "dev", "test", "all")
    }
    assert sizes == {"train": [30], "dev": [], "test": [10], "all": [30, 10]}


def test_only_the_platforms_replies_are_shown(tmp_path):
    (channel,) = partly_recorded(tmp_path)
    assert not any(message.reply_to for message in channel.messages)
    (shown,) = vary([channel], Variation(show_platform=True), random.Random(0))
    given = {n: m.reply_to for n, m in enumerate(shown.messages) if m.reply_to}
    assert given == {n: m.reply_to for n, m in enumerate(braided(90)) if m.reply_to and n % 3 == 0}


def test_given_replies_are_not_scored_as_links(tmp_path, threader):
    channels = partly_recorded(tmp_path)
    hidden, given = (evaluate_links(threader, channels, given=flag) for flag in (False, True))
    scored = [sum(p["gold"] is not None for p in r.predictions) for r in (hidden, given)]
    assert scored == [90, 90 - len(channels[0].platform_replies)]
    # With every reply given, only thread starts are left, and this rule finds just the first.
    whole = replace(
        channels[0], platform_replies=frozenset(n for n, m in enumerate(braided(90)) if m.reply_to)
    )
    starts = sum(m.reply_to is None for m in braided(90))
    rules = evaluate_links(threader, [whole], given=True).rules
    assert rules["previous message"]["link_f1"] == pytest.approx(100 / starts)


def test_starts_are_scored_and_the_silence_rule_gets_its_best_gap(tmp_path):
    minutes, parents = [0, 1, 9, 22, 23, 31], [None, "0", "1", None, "3", "4"]
    chat = [
        Message("a", "b", time=60 * time, reply_to=parent, reply_source="given")
        for time, parent in zip(minutes, parents, strict=True)
    ]
    channels = load_links(f"chat:{save(chat, tmp_path / 'chat.jsonl')}", "all")
    assert score_parents(channels, [[0, 0, 2, 2, 3, 4]])["start_f1"] == 50
    assert score_rules(channels)["new thread after 10 minutes"]["link_f1"] == 100
