"""The one training loop, with its recipes, checkpoints and ONNX export."""
