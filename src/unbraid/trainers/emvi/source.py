"""Read a run's corpus once: in one process, and not again when the run resumes."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from accelerate import PartialState

from unbraid.chat import Message
from unbraid.datasets import is_named
from unbraid.progress import tracked
from unbraid.trainers.emvi.recipe import PretrainRecipe
from unbraid.trainers.emvi.spool import Spool
from unbraid.trainers.emvi.trees import tree_dialogues

#: The spool's copy, in `Run.state`.
CORPUS = "corpus.db"


def spooled(messages: Iterable[Message], recipe: PretrainRecipe) -> Spool:
    """Read the messages as the recipe says."""
    messages = tracked(messages, "reading", unit="messages")
    return Spool(
        tree_dialogues(messages, recipe) if recipe.corpus.trees else messages,
        sees_bots="bot" in recipe.features.history_cues,
        by_topic=recipe.corpus.topics,
    )


def stamp_of(inputs: Sequence[str], recipe: PretrainRecipe) -> str | None:
    """Return a digest of the recipe and of the inputs' names, sizes and times of change.

    It is None unless all of them are files or folders: a pipe may give anything.
    """
    digest = hashlib.sha256(ascii((recipe, list(inputs))).encode())
    for name in inputs:
        root = Path(name.partition(":")[2]).expanduser() if is_named(name) else Path(name)
        if name == "-" or not (root.is_file() or root.is_dir()):
            return None
        for file in sorted(_files(root)):
            facts = file.stat()
            stamp = file.resolve(), facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns
            digest.update(ascii(stamp).encode())
    return digest.hexdigest() if inputs else None


@contextmanager
def shared_spool(spool: Spool | None, path: Path, stamp: str | None) -> Iterator[Spool]:
    """Yield the main process's spool in every process, from a copy that lasts until the run ends.

    Args:
        spool: None in the other processes.
    """
    processes = PartialState()
    if spool and spool.path is None and (stamp or processes.num_processes > 1):
        spool = spool.moved(path, stamp)
    processes.wait_for_everyone()
    with closing(spool or Spool.open(path)) as opened:
        yield opened
    processes.wait_for_everyone()
    if processes.is_main_process:
        path.unlink(missing_ok=True)


def _files(root: Path) -> Iterator[Path]:
    walked = (Path(top, name) for top, _, names in os.walk(root) for name in names)
    return filter(Path.is_file, [root, *walked])
