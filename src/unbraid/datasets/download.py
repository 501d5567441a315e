"""Fetch the public benchmarks from their authors' repositories."""

import hashlib
import json
import urllib.parse
from pathlib import Path
from typing import NamedTuple

from unbraid.errors import InputError, OutputError
from unbraid.files import replacing
from unbraid.progress import tracked

GITHUB = "https://raw.githubusercontent.com"


class Dataset(NamedTuple):
    """A benchmark. One with no `commit` cannot be fetched, and `home` says where to get it."""

    about: str
    home: str
    commit: str | None = None


class Remote(NamedTuple):
    """One file: its path in the repository, its path here, and its SHA-256 if that is known."""

    source: str
    target: str
    checksum: str | None = None


DATASETS = {
    "irc": Dataset(
        "Ubuntu IRC with reply links (Kummerfeld et al., 2019; CC BY 4.0)",
        "github.com/jkkummerfeld/irc-disentanglement",
        "82ed04f9627a45d0d6f2ec3c8683c88eb408a0d5",
    ),
    "molweni": Dataset(
        "Dialogues with typed links and questions (Li et al., 2020; Apache-2.0)",
        "github.com/HIT-SCIR/Molweni",
        "2eb681d7e610ee3fda4ab3b4cc364554bd17ee67",
    ),
    "hu": Dataset(
        "Ubuntu IRC sessions (Hu et al., 2019)",
        "the links in the README of github.com/JasonForJoy/MPC-BERT",
    ),
    "ouchi": Dataset(
        "Ubuntu IRC windows of 5, 10 and 15 messages (Ouchi and Tsuboi, 2016)",
        "the links in the README of github.com/JasonForJoy/MPC-BERT",
    ),
    "snep": Dataset(
        "Newcomers' messages on Reddit and Twitter (successful new-entry prediction)",
        "the downstream folder of github.com/EricLee8/MPD_EMVI",
    ),
}


def remotes(name: str) -> list[Remote]:
    if name == "irc":
        lines = Path(__file__).with_name("irc.sha256").read_text("ascii").splitlines()
        return [Remote(f"data/{path}", path, digest) for digest, path in map(str.split, lines)]
    return [
        Remote(f"{source}/{split}.json", f"{target}{split}.json")
        for source, target in (("MRC(withDiscourse)", ""), ("DP", "parsing/"))
        for split in ("train", "dev", "test")
    ]


def fetch(name: str, folder: Path, *, mirror: str = GITHUB) -> None:
    """Download a data set into `folder`. Whole files are kept, and cut-off ones are resumed.

    Args:
        mirror: A server that has the files at `OWNER/REPOSITORY/COMMIT/PATH`.
    """
    if (dataset := DATASETS.get(name)) is None:
        raise InputError(f"no data set {name!r}; there are {', '.join(DATASETS)}")
    if dataset.commit is None:
        raise InputError(f"{name} cannot be fetched from here; get it from {dataset.home}")
    if urllib.parse.urlsplit(mirror).scheme not in ("http", "https"):
        raise InputError(f"the mirror must be an http or https address, not {mirror!r}")
    root = f"{mirror.rstrip('/')}/{dataset.home.partition('/')[2]}/{dataset.commit}"
    files = remotes(name)
    for remote in tracked(files, f"fetching {name}", len(files), unit="files"):
        target = folder / remote.target
        if not target.exists():
            _fetch_file(f"{root}/{urllib.parse.quote(remote.source)}", target, remote.checksum)
        elif not _is_whole(target, remote.checksum):
            raise OutputError(f"{target} is not the published file; remove it to fetch it again")


def _fetch_file(address: str, target: Path, checksum: str | None) -> None:
    partial = target.with_name(f"{target.name}.partial")
    target.parent.mkdir(parents=True, exist_ok=True)
    if not (partial.exists() and _is_whole(partial, checksum)):
        _append(address, partial)
    if not _is_whole(partial, checksum):
        partial.unlink()
        raise InputError(f"{address} arrived damaged, and was removed; run again to retry")
    with replacing(target) as draft:
        partial.replace(draft)


def _append(address: str, partial: Path) -> None:
    """Download what `partial` lacks. The library waits for a busy server, and tries again."""
    from huggingface_hub.file_download import http_get
    from huggingface_hub.utils.tqdm import disable_progress_bars

    disable_progress_bars("huggingface_hub.http_get")  # `fetch` shows one for all the files.
    # A range counts the bytes that are sent, so they must not be compressed.
    headers = {"Accept-Encoding": "identity"}
    with partial.open("ab") as file:
        try:
            http_get(address, file, resume_size=file.tell(), headers=headers)
        except Exception as error:  # Its errors are those of whichever HTTP client it uses.
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"cannot download {address}: {cause}; run again to resume") from error


def _is_whole(path: Path, checksum: str | None) -> bool:
    """Check the checksum, or where none is known, that the JSON is complete."""
    content = path.read_bytes()
    if checksum is not None:
        return hashlib.sha256(content).hexdigest() == checksum
    try:
        return isinstance(json.loads(content), dict | list)
    except ValueError:
        return False
