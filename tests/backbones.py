"""Tiny random encoders of each family, with a vocabulary that fits the made-up chat."""

import torch
import transformers
from chats import FILLER, NAMES, TOPICS
from tokenizers import Tokenizer, models, pre_tokenizers

SPECIAL = {"cls": "[CLS]", "pad": "[PAD]", "sep": "[SEP]", "mask": "[MASK]", "unk": "[UNK]"}
FAMILIES = {
    "bert": (transformers.BertConfig, {}),
    "electra": (transformers.ElectraConfig, {"embedding_size": 8}),
    "roberta": (transformers.RobertaConfig, {"type_vocab_size": 1}),
}


def tiny_backbone(folder, family="bert"):
    pieces = ["#", ":", "?", "the", "speaker", "##s", *(f"##{digit}" for digit in range(10))]
    words = [*SPECIAL.values(), *pieces, *NAMES, *TOPICS, *FILLER]
    tokenizer = Tokenizer(models.WordPiece({w: n for n, w in enumerate(words)}, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    names = {f"{role}_token": token for role, token in SPECIAL.items()}
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **names).save_pretrained(
        folder
    )

    kind, extra = FAMILIES[family]
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    torch.manual_seed(0)
    config = kind(vocab_size=len(words), num_hidden_layers=1, pad_token_id=1, **sizes, **extra)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    return str(folder)
