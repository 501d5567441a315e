import itertools
import pickle
import shutil
import subprocess
import sys
import threading
from contextlib import closing
from dataclasses import replace

import psutil
import pytest
from chats import braided, save
from typer.testing import CliRunner

from unbraid import InputError, ModelError, Threader, UnbraidError
from unbraid.chat.identity import without_links
from unbraid.cli import app
from unbraid.models.folder import locate
from unbraid.threader.parallel import pool


def channel(name, length):
    """One message in five keeps its given reply."""
    chat = braided(length, seed=length, channel=name)
    return [m if n % 5 == 0 else without_links(m) for n, m in enumerate(chat)]


def export():
    """A long channel, then short ones, then two that are interleaved."""
    left, right = channel("left", 150), channel("right", 150)
    short = [m for n in range(20) for m in channel(f"c{n}", 1 + n % 4)]
    return [*channel("long", 700), *short, *itertools.chain(*zip(left, right, strict=True))]


def workers():
    children = psutil.Process().children()
    return [child for child in children if "serve()" in " ".join(child.cmdline())]


@pytest.fixture(autouse=True)
def no_worker_is_left():
    yield
    assert not workers()


@pytest.mark.parametrize(
    ("length", "cores", "n_workers"), [(1_100, 2, 1), (1_100, 8, 1), (1_100, 1, 0), (900, 2, 0)]
)
def test_left_to_itself_it_uses_a_second_core_for_a_long_chat(
    fast, monkeypatch, length, cores, n_workers
):
    monkeypatch.setattr("unbraid.threader.threader.n_cores", lambda: cores)
    linked = fast.link(braided(length), jobs=None)
    assert len(list(itertools.islice(linked, length))) == length
    assert len(workers()) == n_workers
    linked.close()


def test_workers_take_every_kind_of_step_and_change_nothing(two_passes, worker_steps):
    chat = export()
    chat[5] = replace(chat[5], meta={"bot": True, "client": threading.Lock()})
    shared = list(two_passes.link(chat, jobs=3, max_gap=60, vectors=True))
    alone = list(two_passes.link(chat, max_gap=60, vectors=True))
    assert shared == alone
    assert [m.embedding.vector.tolist() for m in shared] == [
        m.embedding.vector.tolist() for m in alone
    ]
    assert set(worker_steps) == {"encode", "draft", "refine"}


def test_the_command_writes_the_same_bytes(tmp_path, monkeypatch, worker_steps):
    monkeypatch.setattr("unbraid.threader.parallel.tune_process", lambda: None)
    chat = export()[600:]
    chat[3] = replace(chat[3], text="a\r\nb\u2028c\x85d\x0c\ud800 é")
    source = save(chat, tmp_path / "chat.jsonl")
    for jobs in "12":
        flags = ["--model", "fast", "-o", tmp_path / f"{jobs}.jsonl", "-j", jobs]
        assert CliRunner().invoke(app, map(str, ["threads", source, *flags])).exit_code == 0
    assert (tmp_path / "1.jsonl").read_bytes() == (tmp_path / "2.jsonl").read_bytes() != b""
    assert worker_steps


def test_a_script_needs_no_main_guard_and_may_stop_reading(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import itertools, unbraid\n"
        "print('started')\n"
        "chat = (unbraid.Message('ab'[n % 2], f'line {n}') for n in itertools.count())\n"
        "linked = unbraid.Threader.from_pretrained('fast').link(chat, jobs=2)\n"
        "print(next(itertools.islice(linked, 6_000, None)).id)\n"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("started\n6000\n", "")


def test_an_endless_chat_is_read_only_so_far_ahead(fast):
    pulled, (message,) = itertools.count(), channel("endless", 1)
    with closing(fast.link((replace(message, id=str(n)) for n in pulled), jobs=2)) as linked:
        assert next(linked).id == "0"
    assert next(pulled) < 4_000


def test_an_error_of_the_input_stops_the_workers(fast):
    def broken():
        yield from channel("a", pool.THRESHOLD + 300)
        assert workers()
        raise InputError("cut short")

    with pytest.raises(InputError, match="cut short"):
        list(fast.link(broken(), jobs=2))


@pytest.mark.parametrize(("signal", "cause"), [(9, "lack of memory"), (15, "with status -15")])
def test_a_dead_worker_is_an_error_and_not_a_wait(fast, signal, cause):
    endless = (replace(m, id=None) for m in itertools.cycle(map(without_links, braided(50))))
    next(linked := fast.link(endless, jobs=2))
    (worker,) = workers()
    worker.send_signal(signal)
    with pytest.raises(UnbraidError, match=cause):
        list(itertools.islice(linked, 100_000))


def test_a_workers_error_arrives_as_itself(tmp_path):
    threader = Threader.from_pretrained(shutil.copytree(locate("fast"), tmp_path / "model"))
    (tmp_path / "model" / "draft.onnx").write_bytes(b"")
    endless = (replace(m, id=None) for m in itertools.cycle(map(without_links, braided(50))))
    with pytest.raises(ModelError, match="damaged"):
        list(itertools.islice(threader.link(endless, jobs=2), 100_000))


def test_a_threader_pickles_by_reference(fast):
    pickled, chat = pickle.dumps(fast), channel("a", 60)
    assert len(pickled) < 1_000
    assert str(locate("fast")).encode() not in pickled  # Another machine has it elsewhere.
    assert list(pickle.loads(pickled).link(chat)) == list(fast.link(chat))


def test_a_pickle_refuses_a_folder_that_holds_another_model(tmp_path):
    folder = shutil.copytree(locate("fast"), tmp_path / "model")
    pickled = pickle.dumps(Threader.from_pretrained(folder))
    shutil.copytree(locate("accurate"), folder, dirs_exist_ok=True)
    with pytest.raises(ModelError, match="not the one that was first loaded"):
        pickle.loads(pickled)
