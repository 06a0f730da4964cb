"""Loading a plugin's library without the optional packages that the plugin has no use for."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

SERVED_PACKAGE = "KAGGLEKIT_SERVED_PACKAGE"
"""The environment variable that tells a worker whose models it runs."""


@contextmanager
def hidden_from(plugin: str, *packages: str) -> Iterator[None]:
    """While the package `plugin` imports its library, these packages seem not to be installed.

    It acts only in that plugin's own workers, so other code always gets the whole library.
    """
    is_own_worker = os.environ.get(SERVED_PACKAGE) == plugin
    hidden = [name for name in packages if is_own_worker and name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]
