"""The IRC disentanglement corpus of Kummerfeld et al. (ACL 2019), and data in its layout."""

from dataclasses import replace
from pathlib import Path

from unbraid.chat.graph import components
from unbraid.datasets.labelled import SPLITS, LabelledChannel
from unbraid.errors import InputError
from unbraid.readers import read

_LABELS = ".annotation.txt"


def load_irc(folder: Path, split: str) -> list[LabelledChannel]:
    """Load `X.annotation.txt` files, each beside `X.raw.txt` or `X.ascii.txt`.

    A split is a subfolder, or the files named like `X.dev.annotation.txt`. A folder that is not
    divided in either way is taken whole.
    """
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    found = {
        part: sorted([*folder.glob(f"{part}/*{_LABELS}"), *folder.glob(f"*.{part}{_LABELS}")])
        for part in SPLITS[:3]
    }
    found["all"] = [path for paths in found.values() for path in paths]
    if found["all"]:
        return [_load(path) for path in found[split]]
    if paths := sorted(folder.glob(f"*{_LABELS}")):
        return [_load(path) for path in paths]
    raise InputError(f"{folder} holds no *{_LABELS} files, and nor do its train, dev and test")


def _load(labels: Path) -> LabelledChannel:
    name = labels.name.removesuffix(_LABELS)
    log = labels.with_name(f"{name}.raw.txt")
    if not log.exists() and labels.with_name(f"{name}.ascii.txt").exists():
        log = labels.with_name(f"{name}.ascii.txt")
    messages = [replace(message, channel=name) for message in read(log)]
    if len(messages) != len(log.read_bytes().rstrip(b"\r\n").split(b"\n")):
        raise InputError(f"{log}: labels count lines, so each line must be one message")

    parents: dict[int, list[int]] = {}
    for number, line in enumerate(labels.read_bytes().splitlines(), 1):
        if not (fields := line.split()[:2]):
            continue
        if len(fields) < 2 or not all(field.isdigit() for field in fields):
            raise InputError(f"{labels}, line {number}: expected two line numbers")
        parent, child = sorted(map(int, fields))
        if child >= len(messages):
            raise InputError(f"{labels}, line {number}: {log.name} has no line {child}")
        if parent not in parents.setdefault(child, []):
            parents[child].append(parent)
    first = components((child, parent) for child in parents for parent in parents[child])
    return LabelledChannel(messages, parents, {n: first[n] for n in parents}, linked_threads=True)
