"""Layers that Keras lacks."""

from typing import Any

import keras
from keras import ops

from kagglekit_mlp.encoder import FARTHEST

FREQUENCIES = 8
TERM_WIDTH = 16
MASKS = 32


class Scaling(keras.layers.Layer):
    """Standardise, squash the tails with arcsinh, and standardise again; 0 where missing."""

    def __init__(self, columns: int) -> None:
        super().__init__(name="scaling")
        self.spreads = self.add_weight((4, columns), "ones", trainable=False, name="spreads")

    def call(self, numbers: Any) -> Any:
        middle, width, mean, deviation = ops.unstack(self.spreads)
        scaled = (numbers - middle) / width
        size = ops.minimum(ops.abs(scaled), FARTHEST)
        # Spelled out, because TensorFlow's own arcsinh is several times slower.
        squashed = ops.sign(scaled) * ops.log(size + ops.sqrt(size * size + 1))
        return ops.where(ops.isnan(numbers), 0.0, (squashed - mean) / deviation)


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


class Dropout(keras.layers.Layer):
    """A batch's rows share a few masks, since random bits cost a CPU more than a dense layer."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate, self.seeds = rate, keras.random.SeedGenerator(0)

    def call(self, hidden: Any, training: bool = False) -> Any:
        if not training:
            return hidden
        kept = keras.random.uniform((MASKS, hidden.shape[1]), seed=self.seeds) >= self.rate
        masks = ops.cast(kept, hidden.dtype) / (1 - self.rate)
        return hidden * ops.take(masks, ops.arange(ops.shape(hidden)[0]) % MASKS, axis=0)

    def compute_output_shape(self, shape: Any) -> Any:
        return shape


class Bag(keras.layers.Layer):
    """For each row, the weighted sum of its terms' embeddings."""

    def __init__(self, terms: int) -> None:
        super().__init__()
        self.embeddings = self.add_weight(shape=(terms, TERM_WIDTH), name="embeddings")

    def call(self, terms: Any, weights: Any, rows: Any) -> Any:
        weighted = ops.take(self.embeddings, terms, axis=0) * weights[:, None]
        return ops.reshape(ops.segment_sum(weighted, rows, rows[-1] + 1), (-1, TERM_WIDTH))

    def compute_output_shape(self, terms_shape: Any) -> tuple[None, int]:
        return None, TERM_WIDTH
