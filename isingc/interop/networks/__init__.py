"""Trained networks, from ONNX files and PyTorch modules."""
