"""A LlamaIndex reader."""

import os
from collections.abc import Iterator
from typing import Any

from unbraid.errors import needs_extra
from unbraid.integrations.chunks import MAX_CHARS, Model, chunks

with needs_extra("The LlamaIndex reader", "llama-index"):
    from llama_index.core import Document
    from llama_index.core.readers.base import BaseReader

# LlamaIndex puts metadata before the text that it embeds or prompts with, unless told not to.
_FOR_PROMPTS = {"channel", "start", "status", "permalink"}


class ThreadReader(BaseReader):
    """Reads chat exports as a document for each thread, whose `id_` is its `chunk_id`.

    Args:
        max_chars: Split a longer thread between messages.
        options: Keywords of `unbraid.read` and `Threader.link`, such as `since` and `max_gap`.
    """

    def __init__(
        self, *, model: Model = None, max_chars: int | None = MAX_CHARS, **options: Any
    ) -> None:
        self._model, self._max_chars, self._options = model, max_chars, options

    def lazy_load_data(
        self, *inputs: str | os.PathLike[str], extra_info: dict[str, Any] | None = None
    ) -> Iterator[Document]:
        """Yield the documents of files, folders or archives. `extra_info` joins their metadata."""
        for chunk in chunks(inputs, self._model, self._max_chars, **self._options):
            yield Document(
                id_=chunk.id,
                text=chunk.text,
                metadata={**(extra_info or {}), **chunk.metadata},
                excluded_embed_metadata_keys=list(chunk.metadata),
                excluded_llm_metadata_keys=sorted(chunk.metadata.keys() - _FOR_PROMPTS),
            )
