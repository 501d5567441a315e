"""Pack the transformer that ships in the wheel: 4-bit word vectors, and int8 layers.

python recipes/backbone.py src/unbraid/models/shipped/transformer
"""

import argparse
from pathlib import Path

from huggingface_hub import hf_hub_download
from transformers import BertModel

from unbraid.trainers.encoder.packing import pack_backbone

SOURCE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
#: The layers above this one draw every token toward the sentence's meaning, and lose its wording.
TAP = 8

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    pieces = Path(hf_hub_download(SOURCE, "sentencepiece.bpe.model"))
    pack_backbone(BertModel.from_pretrained(SOURCE), pieces, parser.parse_args().output, tap=TAP)
