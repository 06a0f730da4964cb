"""The plugin: networks that are trained side by side and averaged."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, fields, replace
from itertools import cycle, islice
from pathlib import Path
from typing import Any, Self

import numpy as np

from kagglekit import Candidate, Context, Model, Plan, Range, Rows, Shape, Table, Task
from kagglekit_mlp import hardware
from kagglekit_mlp.candidates import candidates_for
from kagglekit_mlp.encoder import Encoder, rounded_up
from kagglekit_mlp.network import Architecture, Network, Weights, network
from kagglekit_mlp.settings import HUGE, SMALL, Settings, seconds_to_fit, settings_for
from kagglekit_mlp.training import Examples, Trained, mean_outputs, train

XLA_SECONDS = 2.0  # In a shorter fit, compiling with XLA takes longer than it saves.
FEWEST_VALIDATION_ROWS = 20
IMPORTANCE_ROWS = 256
MOST_MEMBERS = 16
UPDATE_RATE = 0.2  # As a share of the first fit's learning rate.


class Mlp(Model):
    """A network in the manner of RealMLP."""

    gains_from_seeds = True

    def parameter_names(self, task: Task) -> Collection[str]:
        return [field.name for field in fields(Settings)]

    def plan(self, shape: Shape) -> Plan:
        seconds = seconds_to_fit(shape, settings_for(shape, self.params))
        return Plan(seconds, fits=2 if shape.rows >= HUGE else None)

    def candidates(self, shape: Shape) -> Sequence[Candidate]:
        return candidates_for(shape)

    def longer(self, shape: Shape) -> Mapping[str, Any] | None:
        # More passes may overfit, and more members never do.
        members = settings_for(shape, self.params).members
        return {"members": 3 * members} if 3 * members <= MOST_MEMBERS else None

    def search_space(self, shape: Shape) -> Mapping[str, Range | Sequence[Any]]:
        epochs = settings_for(shape, {}).epochs
        return {
            "width": [64, 128, 256],
            "depth": Range(1, 3),
            "embedding_penalty": Range(10.0, 500.0, log=True),
            "periodic": [0, 4],
            "numbers_as_categories": [False, True],
            "sharpness": Range(0.5, 15.0, log=True),
            "dropout": [0.0, 0.1, 0.3],
            "weight_decay": Range(0.03, 2.0, log=True),
            "learning_rate": Range(0.003, 0.03, log=True),
            "epochs": Range(max(1, epochs // 2), 3 * epochs, log=True),
        }

    def fit(self, rows: Rows, context: Context) -> None:
        table, task = rows.table, context.task
        shape = Shape(task, len(rows), 0, table.numbers.shape[1], table.cardinalities)
        self.settings = settings = settings_for(shape, self.params)
        self.device = hardware.configure(context.threads, context.device)
        self.encoder = Encoder.fit(table, settings)
        seconds = min(seconds_to_fit(shape, settings), context.seconds_left)
        self.architecture = self._architecture_for(shape, settings, seconds)
        prior = self._standardise(rows, task)
        rng = np.random.default_rng(context.seed)
        with hardware.running_on(self.device):
            start = self._network().random_weights(prior, settings, rng)
            self._train(start, rows, settings, context, rng)

    def partial_fit(self, rows: Rows, context: Context) -> None:
        """A few gentle passes over the new rows. A member that they make worse stays as it was."""
        first = self.settings
        rate = UPDATE_RATE * first.learning_rate * min(len(rows) / first.batch_size, 1)
        gentle = replace(
            first, epochs=max(first.epochs // 3, 3), learning_rate=rate, early_stopping=True
        )
        # A penalty would shrink the weights that the new rows don't use, and so forget them.
        self.architecture = replace(
            self.architecture, weight_decay=0.0, embedding_penalty=0.0, xla=False
        )
        self.device = hardware.configure(context.threads, context.device)
        rng = np.random.default_rng(context.seed)
        with hardware.running_on(self.device):
            self._train(self.trained.weights, rows, gentle, context, rng)

    def predict(self, table: Table) -> np.ndarray:
        with hardware.running_on(self.device):
            model = self._network()
            model.set_trainable_values(self.trained.weights)
            found = mean_outputs(model, self.encoder, table)
        if self.architecture.objective == "logloss":
            return found
        return found[:, 0].astype(float) * self.scale + self.center

    def resolved_params(self) -> Mapping[str, Any]:
        return asdict(self.settings)

    def curves(self) -> Mapping[str, Sequence[float]]:
        named = {"training": self.trained.training_loss, "validation": self.trained.validation_loss}
        return {name: losses for name, losses in named.items() if losses}

    def importance(self) -> np.ndarray:
        return self._importance

    def save(self, folder: Path) -> None:
        record = {
            "architecture": asdict(self.architecture),
            "settings": asdict(self.settings),
            "center": self.center,
            "scale": self.scale,
        }
        (folder / "mlp.json").write_text(json.dumps(record), encoding="utf-8")
        np.savez(folder / "encoder.npz", **vars(self.encoder))
        np.savez(folder / "weights.npz", *self.trained.weights)

    def load(self, folder: Path) -> Self:
        record = json.loads((folder / "mlp.json").read_text(encoding="utf-8"))
        self.architecture = Architecture(**record["architecture"])
        self.settings = Settings(**record["settings"])
        self.center, self.scale, self.device = record["center"], record["scale"], "auto"
        with np.load(folder / "encoder.npz") as arrays:
            self.encoder = Encoder(**arrays)
        with np.load(folder / "weights.npz") as arrays:
            self.trained = Trained(list(arrays.values()))
        return self

    def _network(self) -> Network:
        model = network(self.architecture, self.device)
        model.set_columns(self.encoder)
        return model

    def _train(
        self,
        start: Weights,
        rows: Rows,
        settings: Settings,
        context: Context,
        rng: np.random.Generator,
    ) -> None:
        model = self._network()
        model.restart(start, rng)
        self.trained = train(model, self._examples(rows, settings), settings, context, rng)
        model.set_trainable_values(self.trained.weights)
        sample = rows.table.take(rng.choice(len(rows), IMPORTANCE_ROWS))
        self._importance = model.importance(self.encoder, sample)

    def _examples(self, rows: Rows, settings: Settings) -> Examples:
        if self.architecture.objective == "logloss":
            target = rows.target.astype(np.int32)
        else:
            target = ((rows.target[:, None] - self.center) / self.scale).astype(np.float32)
        weight = None if rows.weight is None else (rows.weight / rows.weight.mean()).astype("f4")
        splits = [(np.zeros(len(rows), bool), rows.table)]
        if settings.early_stopping:
            splits = [
                (validation, table)
                for validation, table in islice(rows.splits(), settings.members)
                if FEWEST_VALIDATION_ROWS <= validation.sum() < len(rows) / 2
            ] or splits
        masks, tables = zip(*islice(cycle(splits), settings.members), strict=True)
        return Examples(self.encoder, tables, target, weight, np.array(masks))

    def _standardise(self, rows: Rows, task: Task) -> np.ndarray:
        """Set the target's centre and scale, and give the best outputs that ignore the inputs."""
        self.center, self.scale = 0.0, 1.0
        if task.classes:
            counts = np.bincount(rows.target, rows.weight, task.classes)
            return np.log(counts / counts.sum() + 1e-9)
        if task.objective == "squared":
            self.center = float(np.average(rows.target, weights=rows.weight))
            self.scale = float(rows.target.std()) or 1.0
        else:
            self.center = float(np.quantile(rows.target, task.quantile or 0.5))
            self.scale = float(np.abs(rows.target - self.center).mean()) or 1.0
        return np.zeros(1)

    def _architecture_for(self, shape: Shape, settings: Settings, seconds: float) -> Architecture:
        encoder, task = self.encoder, shape.task
        return Architecture(
            members=settings.members,
            numbers=encoder.padded_numbers,
            missing=len(encoder.gappy),
            periodic_columns=len(encoder.periodic),
            codes=len(encoder.starts),
            slots=rounded_up(int(encoder.slots.max(initial=-1)) + 1),
            terms=rounded_up(int(encoder.term_slots.max(initial=-1)) + 1),
            outputs=task.classes or 1,
            objective=task.objective,
            quantile=task.quantile,
            width=settings.width,
            depth=settings.depth,
            activation=settings.activation,
            embedding=settings.embedding,
            periodic=settings.periodic,
            dropout=settings.dropout,
            input_dropout=settings.input_dropout,
            weight_decay=settings.weight_decay,
            # As a prior, the penalty is on the summed loss; Keras minimises the mean.
            embedding_penalty=settings.embedding_penalty / rounded_up(shape.rows),
            # Bags of terms come in several lengths, and XLA would compile for each. On a small
            # table it would be most of a command's memory.
            xla=seconds >= XLA_SECONDS and shape.rows >= SMALL and not encoder.term_slots.size,
        )
