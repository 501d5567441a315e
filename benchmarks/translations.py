"""Pair sentences with their translations, by the shipped encoder and by the full-size one.

    python benchmarks/translations.py LOCALES [--language cs --language el]

LOCALES is a folder with gettext catalogues under it, such as Django's package. The default
languages are in none of the chat that the models learn from. It needs the `train` extra.
"""

import argparse
import re
from pathlib import Path

import numpy as np
import torch
from babel.messages.mofile import read_mo
from transformers import AutoModel, AutoTokenizer

from unbraid.models.embedders import load_embedder
from unbraid.models.multilingual import unit
from unbraid.models.transformer import TRANSFORMER

FULL_SIZE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LANGUAGES = ("cs", "el", "fi", "he", "hu")
#: Placeholders and markup are the same in every language, and would give the answer away.
MARKUP = re.compile(r"%\(\w+\)\w|%\w|\{\w*\}|<[^>]*>")


def sentences(locales: Path, language: str) -> dict[str, str]:
    """Return English sentences of four words or more, with their translations."""
    found = {}
    for path in sorted(locales.glob(f"**/{language}/LC_MESSAGES/*.mo")):
        with path.open("rb") as file:
            for entry in read_mo(file):
                if isinstance(entry.id, str) and entry.id and entry.string not in ("", entry.id):
                    found[MARKUP.sub("", entry.id)] = MARKUP.sub("", entry.string)
    return {english: other for english, other in found.items() if len(english.split()) >= 4}


def full_size():
    tokenizer, model = (
        AutoTokenizer.from_pretrained(FULL_SIZE),
        AutoModel.from_pretrained(FULL_SIZE),
    )

    @torch.no_grad()
    def embed(text: str) -> np.ndarray:
        tokens = tokenizer(text, truncation=True, max_length=128, return_tensors="pt")
        return model(**tokens).last_hidden_state[0].mean(0).numpy()

    return lambda texts: unit(np.array([embed(text) for text in texts]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("locales", type=Path)
    parser.add_argument("--language", action="append")
    given = parser.parse_args()
    encoders = {
        "Static vectors": load_embedder("multilingual").embed,
        "Full size": full_size(),
        "Shipped": load_embedder(TRANSFORMER).embed,
    }
    tables = {name: sentences(given.locales, name) for name in given.language or LANGUAGES}
    english = sorted(set.intersection(*map(set, tables.values())))
    print(f"The share of {len(english)} sentences whose translation is the nearest\n")
    print(f"| | {' | '.join(tables)} |\n" + "|---" * (1 + len(tables)) + "|")
    for name, embed in encoders.items():
        targets, cells = embed(english), []
        for table in tables.values():
            nearest = (embed([table[sentence] for sentence in english]) @ targets.T).argmax(1)
            cells.append(f"{100 * np.mean(nearest == np.arange(len(english))):.1f}")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
