"""The steps that an encoder is written in. Keras and ONNX each carry them out, so an architecture is stated once."""

from typing import Any, Protocol

Rows = Any
"""A matrix with a row for each subword, of whichever framework. Two can be added with `+`."""


class Operations(Protocol):
    """A `name` is that of a weight in `Encoder.weight_shapes`, less its last part, such as `/kernel`."""

    def look_up(self, name: str, ids: Any) -> Rows:
        """Rows of the table `name`."""

    def dense(self, name: str, rows: Rows) -> Rows: ...

    def norm(self, name: str, rows: Rows) -> Rows: ...

    def gelu(self, rows: Rows) -> Rows: ...

    def dropout(self, rows: Rows) -> Rows: ...

    def attend(self, block: str, rows: Rows) -> Rows:
        """Self-attention with the block's `query`, `key` and `value`, before any output projection."""

    def residual(self, rows: Rows, update: Rows) -> Rows:
        """Their sum, with dropout on the update."""
