"""Files and folders that appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from unbraid.errors import OutputError


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield an unused path beside `target`, and move what is made there into place at the end.

    The caller makes a file or a folder at that path. If the block fails, `target` is untouched.
    A link keeps pointing where it did, and a replaced file keeps its permissions.
    """
    final = target.resolve()
    draft = final.with_name(f".{final.name[:100]}.{secrets.token_hex(4)}.part")
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        _flush(draft)
        _swap(draft, final)
    except OSError as error:
        raise OutputError(f"cannot write {target}: {error.strerror or error}") from error
    finally:
        _remove(draft)


def write_whole(target: Path, content: bytes) -> None:
    with replacing(target) as draft:
        draft.write_bytes(content)


def refuse_overwriting(output: str | Path | None, inputs: Iterable[str]) -> None:
    """Raise if writing `output` would replace an input, or a file in or around one."""
    if output is None or output == "-" or not (target := Path(output).resolve()).exists():
        return
    for name in inputs:
        if name == "-":
            clash = target.is_file() and os.path.samestat(os.fstat(0), target.stat())
        elif (source := Path(name).resolve()).exists():
            nested = source in target.parents or target in source.parents
            clash = nested or source.samefile(target)
        else:
            continue
        if clash:
            raise OutputError(f"will not write over {output}: it is, or overlaps, the input {name}")


def _flush(path: Path) -> None:
    for file in filter(Path.is_file, [path, *path.rglob("*")]):
        with file.open("rb+") as stream:
            os.fsync(stream.fileno())


def _swap(draft: Path, final: Path) -> None:
    if final.exists():
        shutil.copymode(final, draft)
    if not (draft.is_dir() and final.is_dir()):
        draft.replace(final)
        return
    old = final.replace(draft.with_suffix(".old"))
    try:
        draft.replace(final)
    except BaseException:
        old.replace(final)
        raise
    _remove(old)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    elif path.exists():
        path.unlink()
