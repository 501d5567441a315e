import json
import logging

import pytest

from unbraid.readers import read


@pytest.fixture
def save(tmp_path):
    """Write bytes, text, or any other value as JSON, and return the path."""

    def save(content, name="chat.dat"):
        if not isinstance(content, bytes | str):
            content = json.dumps(content, indent=1, ensure_ascii=False)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def chat(save):
    """Save content and return its messages."""
    return lambda content, name="chat.dat", **options: list(read(save(content, name), **options))


@pytest.fixture
def warned(caplog):
    """Return a function that gives the warnings so far as one text."""
    caplog.set_level(logging.WARNING, logger="unbraid")
    return lambda: "\n".join(caplog.messages)
