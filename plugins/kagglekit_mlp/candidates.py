"""What `auto` is offered: a ladder of networks, from seconds to minutes a fit."""

from typing import Any

from kagglekit import Candidate, Shape
from kagglekit_mlp.settings import BIG, MANY_CLASSES, SMALL, Settings, settings_for

# Numbers only as they are. It errs least like the trees, and suits counts and measurements.
_PLAIN = {"periodic": 0, "numbers_as_categories": False, "activation": "relu", "weight_decay": 0.1}


def candidates_for(shape: Shape) -> list[Candidate]:
    if shape.timeline:
        # On forecasts it falls far behind the boosters and the seasonal models.
        return []
    usual = settings_for(shape, {})
    if shape.rows < SMALL:
        found = _for_few_rows(usual)
    elif shape.task.classes > MANY_CLASSES:
        found = _for_many_classes(usual)
    else:
        found = _for_many_rows(shape, usual)
    if shape.sparse_columns:
        found.append(Candidate({"text": True, "epochs": 3, "members": 1}, 0.9))
    return found


def _for_few_rows(usual: Settings) -> list[Candidate]:
    on_all_rows = {"early_stopping": False, "epochs": 2 * usual.epochs // 3, "input_gain": 0.1}
    wide = {"width": 256, "epochs": 2 * usual.epochs, "dropout": 0.3, "weight_decay": 0.1}
    return [Candidate({}, 0.8), Candidate(on_all_rows, 0.4), Candidate(wide, 0.3)]


def _for_many_classes(usual: Settings) -> list[Candidate]:
    # More passes pay only with dropout and a firmer hold on the embeddings.
    longer = {"width": 256, "epochs": 5 * usual.epochs // 2, "dropout": 0.15}
    longest = {"width": 384, "epochs": 4 * usual.epochs, "dropout": 0.25}
    return [
        Candidate({}, 0.6),
        Candidate(longer | {"embedding_penalty": 100, "embedded_numbers": 16}, 1.0),
        Candidate(longest | {"embedding_penalty": 150, "embedded_numbers": 32}, 0.6),
        Candidate(longer | {"embedding_penalty": 150, "embedded_numbers": 16, "depth": 3}, 0.4),
    ]


def _for_many_rows(shape: Shape, usual: Settings) -> list[Candidate]:
    def ensemble(members: int, passes: int, dropout: float, **others: Any) -> dict[str, Any]:
        held = {"dropout": max(dropout, usual.dropout), "input_dropout": usual.input_dropout}
        longer = {"members": members, "epochs": passes * usual.epochs, "learning_rate": 0.01}
        return held | longer | others

    found = [
        Candidate({}, 0.8),
        Candidate(ensemble(4, 2, 0.1, embedding_penalty=200), 0.6),
        Candidate(ensemble(8, 2, 0.2, embedding_penalty=250, width=256, depth=3), 0.4),
    ]
    if shape.task.classes > 2 and shape.rows < BIG:
        # Borders between several classes take many more passes than one score does.
        # Among more than three, the usual network's embeddings mostly learn noise.
        first_value = 1.0 if shape.task.classes > 3 else 0.5
        found += [
            Candidate(ensemble(1, 2, 0.15, width=256, **_PLAIN), first_value),
            Candidate(ensemble(3, 6, 0.35, width=512, **_PLAIN), 0.7),
        ]
    if sum(shape.cardinalities) > shape.rows / 4:
        # Most values are rare, and too many to leave out.
        rare = {"min_count": 3, "embedding": 8, "embedding_penalty": 30, "input_dropout": 0.3}
        found.append(Candidate(ensemble(4, 1, 0.3, numbers_as_categories=False, **rare), 0.5))
    return found
