"""A LangChain document loader."""

import os
from collections.abc import Iterator
from functools import partial
from typing import Any

from unbraid.errors import needs_extra
from unbraid.integrations.chunks import MAX_CHARS, Model, chunks

with needs_extra("The LangChain loader", "langchain"):
    from langchain_core.document_loaders import BaseLoader
    from langchain_core.documents import Document


class ThreadLoader(BaseLoader):
    """Loads chat exports as a document for each thread, whose `id` is its `chunk_id`.

    Args:
        inputs: Files, folders or archives.
        max_chars: Split a longer thread between messages.
        options: Keywords of `unbraid.read` and `Threader.link`, such as `since` and `max_gap`.
    """

    def __init__(
        self,
        *inputs: str | os.PathLike[str],
        model: Model = None,
        max_chars: int | None = MAX_CHARS,
        **options: Any,
    ) -> None:
        self._chunks = partial(chunks, inputs, model, max_chars, **options)

    def lazy_load(self) -> Iterator[Document]:
        for chunk in self._chunks():
            yield Document(chunk.text, id=chunk.id, metadata=chunk.metadata)
