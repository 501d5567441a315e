"""Tune the chat layers of `best`'s text encoder.

python recipes/chat_layers.py recipes/chat-layers.toml runs/chat-layers
"""

import argparse
import logging
from pathlib import Path

from unbraid.trainers.encoder.tuning import EncoderRecipe, tune_encoder
from unbraid.training.recipes import read_recipe

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("recipe", type=Path)
    parser.add_argument("output", type=Path)
    given = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    tune_encoder(read_recipe(EncoderRecipe, given.recipe), given.output)
