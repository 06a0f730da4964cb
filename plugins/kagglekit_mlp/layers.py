"""Layers that hold several members' weights side by side.

The first axis of every trained weight is the member's, and so is that of what flows between them.
"""

import math
from typing import Any

import keras
from keras import ops

from kagglekit_mlp.encoder import FARTHEST

FREQUENCIES = 8
TERM_WIDTH = 16  # The size of a term's embedding.
MASKS = 32  # Dropout masks in a batch.
GAIN_PACE = 6.0  # How many times faster than other weights the gains learn.
USUAL_INPUTS = 64  # A dense layer with this many inputs is not rescaled.


class Scaling(keras.layers.Layer):
    """Standardise, squash the tails with arcsinh, and standardise again; 0 where missing."""

    def __init__(self, columns: int) -> None:
        super().__init__()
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

    def __init__(self, members: int, columns: int, width: int) -> None:
        super().__init__()
        self.columns = self.add_weight((columns,), "zeros", trainable=False, name="columns")
        waves = members, columns, FREQUENCIES, 1
        self.frequency = self.add_weight(waves, "zeros", name="frequency")
        self.phase = self.add_weight(waves, "zeros", name="phase")
        self.mix = self.add_weight((members, columns, width, FREQUENCIES), "zeros", name="mix")

    def call(self, numbers: Any) -> Any:
        members, columns, width, _ = self.mix.shape
        # Rows go last, the only axis that is long enough for a CPU's vector instructions.
        chosen = ops.take(
            ops.transpose(numbers, (0, 2, 1)), ops.cast(self.columns, "int32"), axis=1
        )
        turns = (chosen[:, :, None] * self.frequency + self.phase) / math.tau
        turns -= ops.stop_gradient(ops.floor(turns + 0.5))
        # Two parabolas make a wave within 6% of a sine, at a third of its cost.
        waves = turns * (8 - 16 * ops.abs(turns))
        mixed = ops.reshape(ops.matmul(self.mix, waves), (members, columns * width, -1))
        return ops.transpose(mixed, (0, 2, 1))


class Embedding(keras.layers.Layer):
    """Each code's learnt numbers, side by side."""

    def __init__(self, members: int, slots: int, width: int, penalty: float) -> None:
        super().__init__()
        # Adam moves a rare code as fast as a common one. Unlike weight decay, a penalty in the
        # loss shrinks a code the more, the fewer rows it has.
        l2 = keras.regularizers.L2(penalty / members)
        shape = members, slots, width
        self.table = self.add_weight(shape, "zeros", regularizer=l2, name="embeddings")

    def call(self, codes: Any) -> Any:
        members, slots, width = self.table.shape
        own = codes + slots * ops.arange(members, dtype="int32")[:, None, None]
        found = ops.take(ops.reshape(self.table, (-1, width)), own, axis=0)
        return ops.reshape(found, (members, -1, codes.shape[2] * width))


class Bag(keras.layers.Layer):
    """For each row, the weighted sum of its terms' embeddings."""

    def __init__(self, members: int, terms: int) -> None:
        super().__init__()
        self.table = self.add_weight((members, terms, TERM_WIDTH), "zeros", name="embeddings")

    def call(self, terms: Any, weights: Any, rows: Any, numbers: Any) -> Any:
        members, slots, _ = self.table.shape
        count = ops.shape(numbers)[0]
        own = terms + slots * (rows // (count // members))
        found = ops.take(ops.reshape(self.table, (-1, TERM_WIDTH)), own, axis=0)
        sums = ops.segment_sum(found * weights[:, None], rows, count)
        return ops.reshape(sums, (members, -1, TERM_WIDTH))


class Gains(keras.layers.Layer):
    """A factor for each input, which learns fast, so that noise is soon muted.

    After Holzmüller et al., "Better by Default" (RealMLP).
    """

    def __init__(self, members: int, inputs: int) -> None:
        super().__init__()
        self.gain = self.add_weight((members, 1, inputs), "zeros", name="gain")

    def call(self, inputs: Any) -> Any:
        return inputs * (GAIN_PACE * self.gain)


class Dense(keras.layers.Layer):
    """A linear layer whose outputs move at one pace under Adam, however many its inputs."""

    def __init__(self, members: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.kernel = self.add_weight((members, inputs, outputs), "zeros", name="kernel")
        self.bias = self.add_weight((members, 1, outputs), "zeros", name="bias")
        self.factor = (inputs / USUAL_INPUTS) ** -0.5

    def call(self, inputs: Any) -> Any:
        return ops.matmul(inputs, self.kernel * self.factor) + self.bias


class Dropout(keras.layers.Layer):
    """A batch's rows share a few masks, since random bits cost a CPU more than a dense layer."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate, self.seeds = rate, keras.random.SeedGenerator(0)

    def call(self, hidden: Any, training: bool = False) -> Any:
        if not (training and self.rate):
            return hidden
        kept = keras.random.uniform((MASKS, hidden.shape[2]), seed=self.seeds) >= self.rate
        masks = ops.cast(kept, hidden.dtype) / (1 - self.rate)
        return hidden * ops.take(masks, ops.arange(ops.shape(hidden)[1]) % MASKS, axis=0)
