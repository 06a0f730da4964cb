"""How the side tables relate to train and test, and the columns that joining them gives.

A row's partners are the side table's rows with the same key. A lookup gives a row one partner and
copies its columns; several partners are summarised. Begin at `opening`: `planning` makes the
`plan`, with the keys that `search` finds, and `running` carries it out.
"""
