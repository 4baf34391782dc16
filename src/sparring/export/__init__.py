"""A policy as an ONNX file. These modules import `onnx`, which is an extra."""
