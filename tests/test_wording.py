"""Scores, margins and differences are spelled alike."""

import pytest

from kagglekit.wording import with_margin


@pytest.mark.parametrize(
    ("score", "margin", "spelled"),
    [
        (0.892114, 0.000834567, "0.89211 ± 0.00083"),
        (0.892114, 0.0000031, "0.89211 ± 0.000003"),
        (0.5, 1e-17, "0.50000 ± 0.00000"),
        (27345.678, 1234.56789, "27345.7 ± 1234.6"),
        (-0.000123456, 0.00001, "-0.000123456 ± 0.000010000"),
    ],
)
def test_a_margin_has_its_scores_decimals(score, margin, spelled):
    assert with_margin(score, margin) == spelled
