"""Finds an agent's entry point, and says why if it cannot."""

from __future__ import annotations

import importlib
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .call import IntegrationError

CODE = Path(os.environ["MATRIX_AGENT_DIR"])


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def is_missing_package(error: BaseException) -> bool:
    """An import that failed in the agent or its packages, and not in code that a model wrote."""
    files = [frame.filename for frame in traceback.extract_tb(error.__traceback__) if "<frozen" not in frame.filename]
    return isinstance(error, ImportError) and files[-1].startswith(os.environ["MATRIX_PREFIX"])


@contextmanager
def integrating(step: str) -> Iterator[None]:
    try:
        yield
    except IntegrationError:
        raise
    except (Exception, SystemExit) as error:
        raise IntegrationError(f"{step} raised {describe(error)}") from error


def load_entry(target: str, default_name: str) -> Any:
    location, _, name = target.partition(":")
    with integrating(f"importing {location}"):
        entry: Any = importlib.import_module(module_of(location) if location.endswith(".py") else location)
    for part in (name or default_name).split("."):
        if not hasattr(entry, part):
            names = ", ".join(other for other in dir(entry) if not other.startswith("_"))
            raise IntegrationError(f'{location} has no entry point "{name or default_name}". It has: {names}')
        entry = getattr(entry, part)
    return entry


def module_of(location: str) -> str:
    """Makes a file importable under the name that it has in its package, so that its relative imports work."""
    file = CODE / location
    if not file.is_file():
        raise IntegrationError(f"its code has no file {location}")
    root = file.parent
    while root != CODE and (root / "__init__.py").exists():
        root = root.parent
    sys.path.insert(0, str(root))
    return ".".join(file.relative_to(root).with_suffix("").parts)
