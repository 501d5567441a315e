"""The neural modules. Everything from here on needs the `train` extra."""

from unbraid.nn.gift import Edge, GraphWeights, edge_types, graph_attention
from unbraid.nn.gift_inputs import GiftCollator, encode_dialogue
from unbraid.nn.gift_plugin import add_gift, load_gift
from unbraid.nn.graph_predictor import GraphPredictor
from unbraid.nn.linker import Linker
from unbraid.nn.message_encoder import MessageEncoder
from unbraid.nn.token_encoder import TokenEncoder

__all__ = [
    "Edge",
    "GiftCollator",
    "GraphPredictor",
    "GraphWeights",
    "Linker",
    "MessageEncoder",
    "TokenEncoder",
    "add_gift",
    "edge_types",
    "encode_dialogue",
    "graph_attention",
    "load_gift",
]
