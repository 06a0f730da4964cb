"""How the side tables relate to train and test, and the columns that joining them gives."""
