"""Locks between the threads of one command."""

import threading
from collections.abc import Hashable


class KeyedLocks:
    """A lock for each key, so that threads make each thing once and different things at once."""

    def __init__(self) -> None:
        self._locks: dict[Hashable, threading.Lock] = {}

    def __getitem__(self, key: Hashable) -> threading.Lock:
        return self._locks.setdefault(key, threading.Lock())
