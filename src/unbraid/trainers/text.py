"""Encode text for a linker that is being trained, or that runs in torch."""

from collections.abc import Sequence
from dataclasses import dataclass

from unbraid.features.rows import EncodedText
from unbraid.models.embedders import Embedder
from unbraid.nn import Linker
from unbraid.nn.encoder import Encoder


@dataclass(frozen=True)
class TextEncoder:
    """Sentence vectors, which the pair cues use with either encoder, and a `token` model's ids."""

    embedder: Embedder
    linker: Linker | None = None

    @property
    def encoder(self) -> Encoder:
        return self.linker.draft.encoder if self.linker else Encoder()

    def __call__(self, texts: Sequence[str], bodies: Sequence[str]) -> EncodedText:
        """`bodies` are the texts without the speakers' names."""
        return EncodedText(self.embedder.embed(bodies), self.encoder.tokenise(texts).ids)
