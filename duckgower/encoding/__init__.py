"""Stage 3: attributes and tables become the arrays that kernels take."""

from duckgower.encoding.encoder import attribute_rules, encode, read_values

__all__ = ["attribute_rules", "encode", "read_values"]
