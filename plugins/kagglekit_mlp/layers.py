"""Layers that Keras lacks."""

from typing import Any

import keras
from keras import ops

FREQUENCIES = 8
TERM_WIDTH = 16


class Scaling(keras.layers.Layer):
    """Nearly linear about a column's middle and logarithmic beyond; 0 where it is missing."""

    def __init__(self, columns: int) -> None:
        super().__init__(name="scaling")
        self.center = self.add_weight((columns,), "zeros", trainable=False, name="center")
        self.scale = self.add_weight((columns,), "ones", trainable=False, name="scale")

    def call(self, numbers: Any) -> Any:
        scaled = ops.where(ops.isnan(numbers), 0.0, (numbers - self.center) / self.scale)
        size = ops.minimum(ops.abs(scaled), 1000.0)
        return ops.sign(scaled) * ops.log(size + ops.sqrt(size * size + 1))


class Periodic(keras.layers.Layer):
    """Learnt waves of each number, so that a small network can draw sharp turns in it.

    After Gorishniy et al., "On Embeddings for Numerical Features in Tabular Deep Learning".
    """

    def __init__(self, columns: int, width: int) -> None:
        super().__init__()
        self.frequency = self.add_weight(shape=(columns, 1, FREQUENCIES), name="frequency")
        self.phase = self.add_weight(shape=(columns, 1, FREQUENCIES), name="phase")
        self.kernel = self.add_weight(shape=(columns, FREQUENCIES, width), name="kernel")
        self.size = columns * width

    def call(self, numbers: Any) -> Any:
        waves = ops.cos(ops.transpose(numbers)[:, :, None] * self.frequency + self.phase)
        mixed = ops.transpose(ops.matmul(waves, self.kernel), (1, 0, 2))
        return ops.reshape(mixed, (-1, self.size))


class Bag(keras.layers.Layer):
    """For each row, the weighted sum of its terms' embeddings."""

    def __init__(self, terms: int) -> None:
        super().__init__()
        self.embeddings = self.add_weight(shape=(terms, TERM_WIDTH), name="embeddings")

    def call(self, terms: Any, weights: Any, rows: Any) -> Any:
        sums = ops.segment_sum(ops.take(self.embeddings, terms, axis=0) * weights[:, None], rows)
        return ops.reshape(sums, (-1, TERM_WIDTH))

    def compute_output_shape(self, terms_shape: Any) -> tuple[None, int]:
        return None, TERM_WIDTH
