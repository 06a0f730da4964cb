"""The plugin: one or more networks, trained alike and averaged."""

import json
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import Self

import numpy as np

from kagglekit import Context, Model, Rows, Shape, Table, Task
from kagglekit_mlp import hardware
from kagglekit_mlp.encoder import Encoded, Encoder
from kagglekit_mlp.network import Architecture, network, restart
from kagglekit_mlp.settings import Settings, settings_for
from kagglekit_mlp.training import Examples, Trained, outputs, train

XLA_STEPS = 1_000  # Compiling takes about as long as it saves in this many steps.
FEWEST_TO_STOP_ON = 200
CHUNK_ROWS = 32_768


class Mlp(Model):
    def parameter_names(self, task: Task) -> Collection[str]:
        return [field.name for field in fields(Settings)]

    def fit(self, rows: Rows, context: Context) -> None:
        table, task = rows.table, context.task
        shape = Shape(task, len(rows), 0, table.numbers.shape[1], table.cardinalities)
        settings = settings_for(shape, self.params)
        self.device = hardware.claim(context.threads, context.device)
        self.encoder = Encoder.fit(table, settings.min_count, settings.text)
        inputs = self.encoder.encode(table)
        target, prior = self._standardise(rows, task)
        weight = None if rows.weight is None else np.float32(rows.weight / rows.weight.mean())
        examples = Examples(inputs, target, weight)
        self.architecture = self._design(inputs, task, settings)

        rng = np.random.default_rng(context.seed)
        self.members: list[Trained] = []
        for member in range(settings.members):
            if self.members and context.seconds_left <= 0:
                break

            def show(epoch: int, member: int = member) -> None:
                share = (member + epoch / settings.epochs) / settings.members
                context.progress(share, f"epoch {epoch + 1}/{settings.epochs}")

            aside = rows.part == member % 10
            if not (settings.early_stopping and FEWEST_TO_STOP_ON <= aside.sum() < len(rows) / 2):
                aside[:] = False
            deadline = time.monotonic() + context.seconds_left / (settings.members - member)
            with hardware.running_on(self.device):
                model = network(self.architecture)
                restart(model, rng, prior, settings.sharpness)
                self.members.append(train(model, examples, aside, settings, rng, deadline, show))

    def predict(self, table: Table) -> np.ndarray:
        total = np.zeros((len(table), self.architecture.outputs), np.float32)
        with hardware.running_on(self.device):
            model = network(self.architecture)
            for member in self.members:
                model.set_weights(member.weights)
                for start in range(0, len(table), CHUNK_ROWS):
                    chunk = slice(start, start + CHUNK_ROWS)
                    inputs = self.encoder.encode(table.take(chunk))
                    total[chunk] += outputs(model, inputs, np.arange(len(inputs)))
        total /= len(self.members)
        if self.architecture.objective != "logloss":
            return total[:, 0].astype(float) * self.scale + self.center
        total -= total.max(axis=1, keepdims=True)
        np.exp(total, out=total)
        total /= total.sum(axis=1, keepdims=True)
        return total

    def curves(self) -> Mapping[str, Sequence[float]]:
        first = self.members[0]
        named = {"training": first.training_loss, "validation": first.validation_loss}
        return {name: losses for name, losses in named.items() if losses}

    def save(self, folder: Path) -> None:
        record = {
            "architecture": asdict(self.architecture),
            "center": self.center,
            "scale": self.scale,
            "members": len(self.members),
        }
        (folder / "mlp.json").write_text(json.dumps(record), encoding="utf-8")
        np.savez(folder / "encoder.npz", **vars(self.encoder))
        model = network(self.architecture)
        for number, member in enumerate(self.members):
            model.set_weights(member.weights)
            model.save_weights(folder / f"member-{number}.weights.h5")

    def load(self, folder: Path) -> Self:
        record = json.loads((folder / "mlp.json").read_text(encoding="utf-8"))
        self.architecture = Architecture(**record["architecture"])
        self.center, self.scale, self.device = record["center"], record["scale"], "auto"
        with np.load(folder / "encoder.npz") as arrays:
            self.encoder = Encoder(**arrays)
        model = network(self.architecture)
        self.members = []
        for number in range(record["members"]):
            model.load_weights(folder / f"member-{number}.weights.h5")
            self.members.append(Trained(model.get_weights()))
        return self

    def _standardise(self, rows: Rows, task: Task) -> tuple[np.ndarray, np.ndarray]:
        """The target as the network learns it, and the best outputs that ignore the inputs."""
        self.center, self.scale = 0.0, 1.0
        if task.classes:
            counts = np.bincount(rows.target, rows.weight, task.classes)
            return rows.target.astype(np.int32), np.log(counts / counts.sum() + 1e-9)
        if task.objective == "squared":
            self.center = float(np.average(rows.target, weights=rows.weight))
            self.scale = float(rows.target.std()) or 1.0
        else:
            self.center = float(np.median(rows.target))
            self.scale = float(np.abs(rows.target - self.center).mean()) or 1.0
        return ((rows.target[:, None] - self.center) / self.scale).astype(np.float32), np.zeros(1)

    def _design(self, inputs: Encoded, task: Task, settings: Settings) -> Architecture:
        steps = len(inputs) / settings.batch_size * settings.epochs
        return Architecture(
            numbers=inputs.numbers.shape[1],
            missing=inputs.missing.shape[1],
            codes=inputs.codes.shape[1],
            slots=_rounded_up(self.encoder.slot_count),
            terms=_rounded_up(len(self.encoder.terms)),
            outputs=task.classes or 1,
            objective=task.objective,
            width=settings.width,
            depth=settings.depth,
            embedding=settings.embedding,
            periodic=settings.periodic,
            dropout=settings.dropout,
            weight_decay=settings.weight_decay,
            # Bags of terms differ in size from batch to batch, which XLA can't follow.
            xla=steps >= XLA_STEPS and inputs.text is None,
        )


def _rounded_up(size: int) -> int:
    """A size that the other folds are likely to share, and with it a traced network."""
    step = max(256, 1 << size.bit_length() >> 3)
    return -(-size // step) * step
