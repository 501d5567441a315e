"""Write a two-pass linker's draft as a model of its own, as `fast` is that of `accurate`.

python recipes/draft_alone.py runs/taught runs/fast --temperature 1.12
"""

import argparse
from dataclasses import replace
from pathlib import Path

from unbraid.trainers.storage import load_linker, save_linker

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--temperature", type=float, required=True, help="the draft's own")
    given = parser.parse_args()
    linker, config = load_linker(given.model)
    linker.refine = None
    given.output.mkdir(parents=True)
    card = (given.model / "README.md").read_text("utf-8")
    decoding = replace(config.decoding, temperature=given.temperature)
    save_linker(linker, replace(config, refine=None, decoding=decoding), given.output, card)
