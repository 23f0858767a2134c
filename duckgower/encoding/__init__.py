"""Stage 3: attributes and tables become the arrays that kernels take."""

from duckgower.encoding.encoder import Encoder, encode
from duckgower.encoding.kinds import read_values
from duckgower.encoding.vocabulary import NeedsOwnEncoder

__all__ = ["Encoder", "NeedsOwnEncoder", "encode", "read_values"]
