"""Arranges the final workspace as graders expect to find it."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

MIRROR_DEPTH = 3


def mirror_output(workspace):
    """As in PawBench, a shallow file is then found at its own path, at output/<name> and at <name>."""
    output = workspace / "output"
    for path in files_under(workspace):
        *folders, name = path.parts
        is_wanted = not {"output", "site-packages"}.intersection(folders) and not name.endswith(".pyc")
        if len(path.parts) <= MIRROR_DEPTH and is_wanted and has_content(workspace / path):
            copy(workspace / path, output / name, replace=False)
    for path in files_under(output):
        copy(output / path, workspace / path, replace=True)
    for path in files_under(workspace / "workspace"):
        copy(workspace / "workspace" / path, workspace / path, replace=False)


def read_tree(folder):
    return {path: (folder / path).read_bytes() for path in files_under(folder)}


def put_back(files, workspace):
    """Writes the files, removing whatever the agent put in their way."""
    for path, content in files.items():
        for part in [*reversed(path.parents[:-1]), path]:
            place = workspace / part
            if place.is_symlink() or place.is_file():
                place.unlink()
            elif place.is_dir() and part == path:
                shutil.rmtree(place)
        (workspace / path).parent.mkdir(parents=True, exist_ok=True)
        (workspace / path).write_bytes(content)


def files_under(folder):
    """Shallow ones first, then by name: of two files with one name, the same one always wins."""
    paths = [Path(parent, name) for parent, _, names in os.walk(folder) for name in names]
    files = [path.relative_to(folder) for path in paths if not path.is_symlink()]
    return sorted(files, key=lambda path: (len(path.parts), path))


def has_content(path):
    return path.is_file() and path.stat().st_size > 0


def copy(source, target, replace):
    # The agent may have left a folder where the file would go, or the reverse. PawBench skips those too.
    with suppress(OSError):
        if (replace or not has_content(target)) and not target.is_dir():
            target.parent.mkdir(parents=True, exist_ok=True)
            target.unlink(missing_ok=True)
            shutil.copy2(source, target)
