from dataclasses import replace

from chats import braided

from unbraid import Threader
from unbraid.chat.mentions import hide_mentions
from unbraid.models.embedders import load_embedder
from unbraid.models.runner import OnnxModel
from unbraid.models.transformer import TunedVectors, is_tuned
from unbraid.threader import batching


def test_each_message_has_the_vector_that_the_model_made_once(two_passes, monkeypatch):
    monkeypatch.setattr(batching, "_SLOTS_IN_MEMORY", 10)
    encode, encoded = OnnxModel.encode, []
    monkeypatch.setattr(OnnxModel, "encode", lambda *a: encoded.extend(a[1]) or encode(*a))
    chat = braided(600)
    chat[::7] = [replace(message, kind="system") for message in chat[::7]]

    linked = list(two_passes.link(chat, vectors=True))
    bodies = [message.text for message in hide_mentions(chat) if message.kind != "system"]
    names, vectors = zip(*(m.embedding for m in linked if m.embedding), strict=True)
    assert (load_embedder(names[0]).embed(bodies) == vectors).all()
    assert len(encoded) == len(bodies)
    assert not any(message.embedding for message in two_passes.link(linked[:20]))


def test_the_transformers_vectors_are_handed_on_unasked():
    best = Threader.from_pretrained("best")
    with best.live() as live:
        found = [*best.link(braided(3)), *map(live.push, braided(3))]
    ((name, shape),) = {(m.embedding.embedder, m.embedding.vector.shape) for m in found}
    assert is_tuned(name) and shape == (TunedVectors.width,)
