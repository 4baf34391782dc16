"""An agent as files that run without Sparring.

`layouts` wraps a policy in a JAX function with named inputs and outputs, and `tracing` turns that
into a `program` of a few primitives. `onnx_file` and `source` know only those primitives.
"""
