"""Any sequence of calls, beside a plain model of what the state should hold."""

import random
import re
from dataclasses import dataclass

import pytest

from unbraid import Message
from unbraid.live import session, store

KEPT_IN_ALL, KEPT_IN_SCOPE, ACTIVE_SCOPES = 24, 4, 3


@dataclass
class Said:
    pushed: Message
    answer: Message
    word: str | None
    changed: bool = False
    was_always_kept: bool = True


class Trial:
    """Makes each call on a state with room for 2 channels, and on one with room for 256."""

    def __init__(self, threader, folder, seed):
        self.threader, self.folder, self.rng = threader, folder, random.Random(seed)
        self.said, self.erased, self.count, self.lives = [], set(), 0, []
        self.restart()

    def both(self, call):
        few, many = map(call, self.lives)
        assert few == many
        return few

    def text(self):
        """Return a new word, and a text with that word as a tag, in passing and at any length."""
        self.count += 1
        word = f"secret{self.count}x"
        opening = self.rng.choice(["", "", f"<@{word}> ", "ana: ", "<@U9> "])
        return word, f"{opening}my printer says {word} {'again ' * self.rng.choice([0, 9, 200])}"

    def kept(self):
        """Return the messages that must still be there."""
        active = list(dict.fromkeys(each.answer.channel for each in reversed(self.said)))
        kept = self.said[-KEPT_IN_ALL:]
        for channel in active[:ACTIVE_SCOPES]:
            # A channel may have lost older ones while it was not active.
            own = [each for each in self.said if each.answer.channel == channel][-KEPT_IN_SCOPE:]
            kept += [each for each in own if each.was_always_kept]
        return kept

    def meant_by(self, id, channel):
        there = [each for each in self.kept() if each.answer.channel == channel]
        return [each for each in there if each.pushed.id == id] or [
            each for each in there if each.answer.id == id
        ]

    def push(self):
        rng, (word, text) = self.rng, self.text()
        channel = rng.choice("aaabbcde")
        ids = [each.answer.id for each in self.said[-8:] if each.answer.channel == channel]
        repeated = [id for id in ids[-1:] if "~" not in id]
        coming = [f"m{len(self.said) + ahead}" for ahead in range(1, 4)]
        message = Message(
            rng.choice(["ana", "bo", "cy"]),
            text,
            channel=channel,
            id=rng.choice([None, f"m{len(self.said)}", f"m{len(self.said)}", *repeated]),
            time=10**9 + 30 * self.count - rng.choice([0, 0, 0, 20_000]),
            reply_to=rng.choice([None, None, rng.choice([*ids, *coming])]),
            meta=rng.choice([{}, {"file": word}]),
        )
        answer = self.both(lambda live: live.push(message))
        if answer.text != text:  # It passed for a retry of a message that has since been changed.
            assert any(e.changed and e.pushed.id == message.id for e in self.said)
            return
        self.said.append(Said(message, answer, word))
        kept = self.kept()
        for each in self.said:
            each.was_always_kept = any(each is other for other in kept)

    def repeat(self):
        if (old := self.rng.choice(self.kept())).pushed.id:
            again = self.both(lambda live: live.push(old.pushed))
            siblings = self.meant_by(old.pushed.id, old.answer.channel)
            assert again == old.answer or any(each.changed for each in siblings)

    def edit(self):
        if (old := self.rng.choice(self.kept())).word and not old.pushed.meta:
            (word, text), answer = self.text(), old.answer
            new = Message("", text, id=own_id(answer), channel=answer.channel)
            edited = self.both(lambda live: live.edit(new))
            assert (edited.text, edited.reply_to) == (text, answer.reply_to)
            self.erased.add(old.word)
            old.word, old.changed = word, True

    def delete(self):
        old = self.rng.choice(self.said[-40:])
        id, channel = old.pushed.id or own_id(old.answer), old.answer.channel
        meant = [e for e in self.said if (e.pushed.id, e.answer.channel) == (id, channel)] or [old]
        if not old.was_always_kept and not old.pushed.id:
            return  # Once a channel has been dropped, its positions are given out again.
        was_known = self.both(lambda live: live.delete(id, channel=channel))
        assert was_known or not any(each.word and each.was_always_kept for each in meant)
        for each in meant:
            self.erased.add(each.word)
            each.word, each.changed = None, True

    def restart(self):
        for live in self.lives:
            live.close()
        options = {"durable": True, "speakers": {"U9": "helper"}}
        self.lives = [
            self.threader.live(state=self.folder / str(limit), max_channels=limit, **options)
            for limit in (2, 256)
        ]

    def check_erased(self):
        files = b"".join(path.read_bytes() for path in self.folder.iterdir())
        assert not self.erased & set(re.findall(r"secret\d+x", files.decode("latin-1")))

    def check_kept(self):
        for each in self.kept():
            answer = each.answer
            thread = self.lives[0].context(own_id(answer), channel=answer.channel)
            found = [message for message in thread if message.id == answer.id]
            assert [each.word in message.text for message in found] == [True] * bool(each.word)
            assert each.changed or found == [answer]

    def check_cycles(self):
        parents = {(e.answer.channel, e.answer.id): e.answer.reply_to for e in self.kept()}
        for channel, id in parents:
            path = set()
            while id is not None:
                assert id not in path
                path.add(id)
                id = parents.get((channel, id))


def own_id(answer):
    return answer.id if "~" in answer.id else f"{answer.id}~1"


@pytest.mark.parametrize("seed", range(3))
def test_no_erased_word_stays_no_text_is_lost_and_there_is_no_cycle(
    fast, tmp_path, monkeypatch, seed
):
    for name in ("KEPT_IN_ALL", "KEPT_IN_SCOPE", "ACTIVE_SCOPES"):
        monkeypatch.setattr(store, name, globals()[name])
    monkeypatch.setattr(session, "SNAPSHOT_EVERY", 4)
    # A limit above `ACTIVE_SCOPES` keeps more, and here both are to keep the same.
    expired = store.LiveStore.expired
    monkeypatch.setattr(store.LiveStore, "expired", lambda self, _: expired(self, 1))
    trial = Trial(fast, tmp_path, seed)
    calls = [trial.push] * 14 + [trial.repeat, trial.edit, trial.edit, trial.restart]
    for call in [trial.push, *trial.rng.choices([*calls, *[trial.delete] * 3], k=150)]:
        call()
        trial.check_erased()
        trial.check_kept()
        trial.check_cycles()
    assert len(trial.erased) > 10
    assert not all(
        trial.lives[0].context(own_id(e.answer), channel=e.answer.channel)
        for e in trial.said
        if e.word
    )
