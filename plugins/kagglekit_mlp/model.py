"""The plugin: one or more networks, trained alike and averaged."""

import json
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, fields
from itertools import cycle
from pathlib import Path
from typing import Any, Self

import numpy as np

from kagglekit import Candidate, Context, Model, Plan, Range, Rows, Shape, Table, Task
from kagglekit_mlp import hardware
from kagglekit_mlp.encoder import Encoder
from kagglekit_mlp.network import Architecture, influence, network, restart, without_optimizer
from kagglekit_mlp.settings import BIG, Settings, seconds_to_fit, seconds_to_predict, settings_for
from kagglekit_mlp.training import Examples, Trained, outputs, train

XLA_STEPS = 1_000  # Compiling takes about as long as it saves in this many steps.
FEWEST_TO_STOP_ON = 20
IMPORTANCE_ROWS = 1_000


class Mlp(Model):
    def parameter_names(self, task: Task) -> Collection[str]:
        return [field.name for field in fields(Settings)]

    def plan(self, shape: Shape) -> Plan:
        settings = settings_for(shape, self.params)
        cost = seconds_to_fit(shape, settings) + seconds_to_predict(shape, settings)

        return Plan(cost, fits=2 if shape.rows >= BIG else None)

    def candidates(self, shape: Shape) -> Sequence[Candidate]:
        epochs = settings_for(shape, {}).epochs
        if shape.rows >= BIG:
            # More passes pay only with dropout and a firmer hold on the embeddings.
            longer = {"width": 256, "epochs": 5 * epochs // 2, "dropout": 0.15}
            longest = {"width": 384, "epochs": 4 * epochs, "dropout": 0.25}
            return [
                Candidate(value=0.6),
                Candidate(longer | {"embedding_penalty": 100}, 1.0),
                Candidate(longest | {"embedding_penalty": 150}, 0.6),
                Candidate(longer | {"embedding_penalty": 150, "depth": 3}, 0.4),
            ]
        wide = {"width": 320, "epochs": 2 * epochs, "dropout": 0.25, "periodic": 0}
        sharp = {"sharpness": 4.0, "epochs": 2 * epochs, "periodic": 3}
        light = {"width": 64, "epochs": epochs // 2, "learning_rate": 0.003}
        found = [
            Candidate(value=0.8),
            Candidate(wide, 0.4),
            Candidate(sharp, 0.3),
            Candidate(light, 0.3),
        ]
        if shape.sparse_columns:
            found.append(Candidate({"text": True, "epochs": 3, "members": 1}, 0.9))
        return found

    def search_space(self, shape: Shape) -> Mapping[str, Range | Sequence[Any]]:
        epochs = settings_for(shape, {}).epochs
        return {
            "width": [64, 128, 256],
            "depth": Range(1, 3),
            "embedding_penalty": Range(0.5, 100.0, log=True),
            "periodic": [0, 3],
            "sharpness": Range(0.1, 10.0, log=True),
            "dropout": [0.0, 0.1, 0.3],
            "weight_decay": Range(0.01, 1.0, log=True),
            "learning_rate": Range(0.001, 0.02, log=True),
            "epochs": Range(max(1, epochs // 2), 3 * epochs, log=True),
        }

    def fit(self, rows: Rows, context: Context) -> None:
        table, task = rows.table, context.task
        shape = Shape(
            task, len(rows), context.rows_to_predict, table.numbers.shape[1], table.cardinalities
        )
        settings = self.settings = settings_for(shape, self.params)
        self.device = hardware.claim(context.threads, context.device)
        self.encoder = Encoder.fit(table, settings.min_count, settings.text)
        target, prior = self._standardise(rows, task)
        weight = None if rows.weight is None else (rows.weight / rows.weight.mean()).astype("f4")
        self.architecture = self._design(len(rows), task, settings)

        rng = np.random.default_rng(context.seed)
        splits = cycle(rows.splits())
        self.members: list[Trained] = []
        for member in range(settings.members):
            seconds_to_learn = context.seconds_left - seconds_to_predict(shape, settings)
            if self.members and seconds_to_learn <= 0:
                break

            def show(epoch: int, member: int = member) -> None:
                share = (member + epoch / settings.epochs) / settings.members
                context.progress(share, f"epoch {epoch + 1}/{settings.epochs}")

            validation, seen = next(splits)
            can_stop = FEWEST_TO_STOP_ON <= validation.sum() < len(rows) / 2
            if not (settings.early_stopping and can_stop):
                validation, seen = np.zeros(len(rows), bool), table
            examples = Examples(self.encoder, seen, target, weight)
            deadline = time.monotonic() + seconds_to_learn / (settings.members - member)
            with hardware.running_on(self.device):
                model = network(self.architecture, self.device)
                restart(model, self.encoder, prior, settings.sharpness, rng)
                self.members.append(
                    train(model, examples, validation, settings, rng, deadline, show)
                )
        sample = self.encoder.batch(table, rng.choice(len(rows), IMPORTANCE_ROWS))
        categories = len(table.cardinalities)
        self._influence = influence(model, self.architecture, self.encoder, sample, categories)

    def predict(self, table: Table) -> np.ndarray:
        total = np.zeros((len(table), self.architecture.outputs), np.float32)
        with hardware.running_on(self.device):
            model = network(self.architecture, self.device)
            for member in self.members:
                model.set_weights(member.weights)
                total += outputs(model, self.encoder, table, np.arange(len(table)))
        total /= len(self.members)
        if self.architecture.objective != "logloss":
            return total[:, 0].astype(float) * self.scale + self.center
        total -= total.max(axis=1, keepdims=True)
        np.exp(total, out=total)
        total /= total.sum(axis=1, keepdims=True)
        return total

    def resolved_params(self) -> Mapping[str, Any]:
        return asdict(self.settings)

    def curves(self) -> Mapping[str, Sequence[float]]:
        first = self.members[0]
        named = {"training": first.training_loss, "validation": first.validation_loss}
        return {name: losses for name, losses in named.items() if losses}

    def importance(self) -> np.ndarray:
        return self._influence

    def save(self, folder: Path) -> None:
        record = {
            "architecture": asdict(self.architecture),
            "center": self.center,
            "scale": self.scale,
            "members": len(self.members),
        }
        (folder / "mlp.json").write_text(json.dumps(record), encoding="utf-8")
        np.savez(folder / "encoder.npz", **vars(self.encoder))
        model = network(self.architecture, self.device)
        for number, member in enumerate(self.members):
            model.set_weights(member.weights)
            without_optimizer(model).save_weights(folder / f"member-{number}.weights.h5")

    def load(self, folder: Path) -> Self:
        record = json.loads((folder / "mlp.json").read_text(encoding="utf-8"))
        self.architecture = Architecture(**record["architecture"])
        self.center, self.scale, self.device = record["center"], record["scale"], "auto"
        with np.load(folder / "encoder.npz") as arrays:
            self.encoder = Encoder(**arrays)
        model = network(self.architecture, self.device)
        self.members = []
        for number in range(record["members"]):
            without_optimizer(model).load_weights(folder / f"member-{number}.weights.h5")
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
            self.center = float(np.quantile(rows.target, task.quantile or 0.5))
            self.scale = float(np.abs(rows.target - self.center).mean()) or 1.0
        return ((rows.target[:, None] - self.center) / self.scale).astype(np.float32), np.zeros(1)

    def _design(self, rows: int, task: Task, settings: Settings) -> Architecture:
        encoder = self.encoder
        steps = rows / settings.batch_size * settings.epochs
        return Architecture(
            numbers=max(len(encoder.spreads), 1),
            missing=len(encoder.gappy),
            codes=len(encoder.embedded),
            slots=_rounded_up(int(encoder.slots.max(initial=-1)) + 1),
            terms=_rounded_up(int(encoder.term_slots.max(initial=-1)) + 1),
            outputs=task.classes or 1,
            objective=task.objective,
            quantile=task.quantile,
            width=settings.width,
            depth=settings.depth,
            embedding=settings.embedding,
            periodic=settings.periodic,
            dropout=settings.dropout,
            weight_decay=settings.weight_decay,
            # As a prior, the penalty is on the summed loss; Keras minimises the mean.
            embedding_penalty=settings.embedding_penalty / _rounded_up(rows),
            # Bags of terms differ in size from batch to batch, which XLA can't follow.
            xla=steps >= XLA_STEPS and not encoder.term_slots.size,
        )


def _rounded_up(size: int) -> int:
    """A size that the other folds are likely to share, and with it a traced network."""
    step = max(64, 1 << size.bit_length() >> 3)
    return -(-size // step) * step
