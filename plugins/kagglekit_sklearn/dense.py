"""The preparation that the models which measure distances share."""

from collections.abc import Mapping
from typing import Any

from kagglekit import EstimatorModel, Matrix, Shape


class DenseModel(EstimatorModel):
    """Learns from a dense matrix: scaled numbers, and one-hot columns for common categories."""

    defaults: Mapping[str, Any] = {**EstimatorModel.defaults, "scale": "unskew"}

    def new_matrix(self, shape: Shape) -> Matrix:
        return Matrix(scale=self.params["scale"], levels=20, text=0)

    def width(self, shape: Shape) -> int:
        return self.new_matrix(shape).width(shape)
