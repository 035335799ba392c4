"""What `check` was asked to check, as the runner hands it down to the contracts."""

from typing import Any

import pytest

KEY = pytest.StashKey[Any]()


def checked(config: pytest.Config) -> Any:
    """Return what `check` was given; None in any other run."""
    return config.stash.get(KEY, None)
