"""Walmart's metric counts a holiday week five times."""

import numpy as np


def weight(rows):
    return np.where(rows["IsHoliday"], 5, 1)
