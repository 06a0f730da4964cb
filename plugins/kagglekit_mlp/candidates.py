"""What `auto` is offered: a ladder of networks, from seconds to many minutes."""

from kagglekit import Candidate, Shape
from kagglekit_mlp.settings import SMALL, settings_for


def candidates_for(shape: Shape) -> list[Candidate]:
    if shape.timeline:
        # On forecasts it falls far behind the boosters and the seasonal models.
        return []
    epochs = settings_for(shape, {}).epochs
    found = [Candidate({}, 0.8)]
    if shape.rows < SMALL:
        found.append(Candidate({"width": 128, "members": 8, "epochs": 2 * epochs}, 0.4))
    else:
        found.append(Candidate({"members": 4, "epochs": 2 * epochs, "dropout": 0.1}, 0.7))
    if shape.sparse_columns:
        found.append(Candidate({"text": True, "epochs": 3, "members": 1}, 0.9))
    return found
