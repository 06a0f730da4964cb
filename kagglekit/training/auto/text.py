"""Whether `auto`'s Runs get sentence embeddings."""

import time
from dataclasses import replace

from kagglekit.features.catalog import with_named_blocks
from kagglekit.features.embeddings import seconds_to_embed, why_unavailable
from kagglekit.features.steps import EMBEDDINGS
from kagglekit.runs.recipe import Recipe
from kagglekit.storage.mapped import read_mapped
from kagglekit.training.trainer import Trainer

_SHARE_OF_THE_BUDGET = 0.3


def with_embeddings(base: Recipe, trainer: Trainer, deadline: float) -> Recipe:
    """The recipe as it is where there is no free text, no model for it, or too little time."""
    if not trainer.shape.sparse_columns or EMBEDDINGS in (step.name for step in base.features):
        return base
    seconds = seconds_to_embed(read_mapped(trainer.data(base).table_folder, with_texts=True))
    if seconds > _SHARE_OF_THE_BUDGET * (deadline - time.monotonic()):
        trainer.reporter.note("Left out for lack of time: sentence embeddings of the text.")
    elif reason := why_unavailable():
        trainer.reporter.note(f"Left out: sentence embeddings of the text. {reason}")
    else:
        base = replace(base, features=tuple(with_named_blocks(base.features, [EMBEDDINGS])))
        with trainer.reporter.stage("Embedding the text"):
            trainer.data(base)
    return base
