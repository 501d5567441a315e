import itertools
import random

import onnxruntime
import pytest
from chats import braided, links

from unbraid import ModelError, Threader, read
from unbraid.chat.identity import without_links
from unbraid.models.runner import OnnxModel
from unbraid.threader import passes


def channels(*lengths):
    return [
        [without_links(m) for m in braided(length, seed=seed, channel=f"c{seed}")]
        for seed, length in enumerate(lengths)
    ]


def shuffled(chats):
    turns = [iter(chat) for chat in chats]
    turns = [turn for turn, chat in zip(turns, chats, strict=True) for _ in chat]
    random.Random(0).shuffle(turns)
    return [next(turn) for turn in turns]


def test_tiny_channels_share_calls_to_the_model(fast, monkeypatch):
    run, calls = OnnxModel.run, []
    monkeypatch.setattr(OnnxModel, "run", lambda *a: calls.append(a[1]) or run(*a))
    assert len(list(fast.link(itertools.chain(*channels(*[3] * 200))))) == 600
    assert len(calls) < 10


@pytest.mark.parametrize("every", [1, 3])
def test_fast_does_not_weigh_a_parent_that_is_given(fast, monkeypatch, every):
    chat = [m if n % every == 0 else without_links(m) for n, m in enumerate(braided(600))]
    run, weighed = OnnxModel.run, []
    monkeypatch.setattr(OnnxModel, "run", lambda *a: weighed.extend(a[2].candidates) or run(*a))
    linked = list(fast.link(chat))
    assert len(weighed) == sum(message.reply_source == "inferred" for message in linked)

    monkeypatch.setattr(passes, "_can_skip_rows", lambda config: False)
    assert list(fast.link(chat)) == linked


def test_channels_in_one_table_do_not_see_each_other(threader, monkeypatch):
    chats = channels(330, 300, 40, 1, 2, 7, 90)
    alone = {(m.channel, m.id): m for chat in chats for m in threader.link(chat)}
    monkeypatch.setattr(passes, "_PACKED_ROWS", 2_000)
    together = list(threader.link(shuffled(chats)))
    expected = [alone[m.channel, m.id] for m in together]
    assert links(together) == links(expected)
    assert [m.confidence for m in together] == pytest.approx(
        [m.confidence for m in expected], abs=2e-4
    )


def test_a_reader_that_was_begun_is_checked_again(tmp_path):
    (path := tmp_path / "chat.jsonl").write_text(
        '{"speaker": "a", "text": "x"}\n{"speaker": "b", "text": "y", "reply_to": "0"}\n'
    )
    next(messages := read(path))
    (linked,) = Threader.from_pretrained("fast").link(messages)
    assert (linked.reply_to, linked.meta) == (None, {"unresolved_reply_to": "0"})


@pytest.mark.parametrize(
    ("device", "providers", "cause"),
    [
        ("tpu", [], "must be cpu or cuda"),
        ("cuda", [], "install onnxruntime-gpu"),
        ("cuda", ["CUDAExecutionProvider"], "cannot start CUDA"),
    ],
)
def test_a_missing_device_is_an_error_and_not_the_cpu(monkeypatch, device, providers, cause):
    cpu, session = ["CPUExecutionProvider"], onnxruntime.InferenceSession
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: providers + cpu)
    # ONNX Runtime falls back like this when the driver or a library is missing.
    monkeypatch.setattr(onnxruntime, "InferenceSession", lambda *a: session(*a[:2], cpu))
    with pytest.raises(ModelError, match=cause):
        Threader.from_pretrained("fast", device=device)


def test_cuda_libraries_are_loaded_before_a_session_and_quietly(monkeypatch, capsys):
    calls, session = [], onnxruntime.InferenceSession
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: calls.append("load") or print("no"))
    monkeypatch.setattr(
        onnxruntime, "InferenceSession", lambda *a: calls.append("open") or session(*a[:2])
    )
    with pytest.raises(ModelError, match="cannot start CUDA"):
        Threader.from_pretrained("fast", device="cuda")
    assert calls == ["load", "open"]
    assert not capsys.readouterr().out


def test_channels_that_take_turns_get_long_blocks(fast, monkeypatch):
    run, children = OnnxModel.run, []
    monkeypatch.setattr(
        OnnxModel, "run", lambda *a: children.append(len(a[2].candidates)) or run(*a)
    )
    list(fast.link(itertools.chain(*zip(*channels(*[200] * 4), strict=True))))
    assert children == [200] * 4
