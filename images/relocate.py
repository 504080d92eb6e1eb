"""relocate.py ROOT FOLDER…: gives the programs in ROOT's folders a loader and libraries that work in any Linux image.

Libraries are found through DT_RPATH. Unlike DT_RUNPATH it outranks LD_LIBRARY_PATH, and a program's DT_RPATH also
serves every library that it loads, so nothing has to be exported to the commands that the program starts.
"""

import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# The guest has Debian's, which is too old for the programs that Bun compiles, as several agents are.
PATCHELF = shutil.which("patchelf", path="/dev/tools/bin:/opt/matrix/guest/bin")

# Loaded by name at run time, where ldd cannot see it. The task's copies would belong to another C library.
LOADED_LATE = "libdl.so.2 libm.so.6 libpthread.so.0 libresolv.so.2 librt.so.1 libutil.so.1 libgcc_s.so.1".split()

root = Path(sys.argv[1])
libraries = root / "system"


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


def kind_of(path):
    """An ELF file's magic number, word size and machine."""
    with open(path, "rb") as file:
        header = file.read(20)
    return header[:5] + header[18:]


def native_files():
    native = kind_of("/bin/sh")
    walks = (os.walk(root / folder) for folder in sys.argv[2:])
    paths = (os.path.join(folder, name) for walk in walks for folder, _, names in walk for name in names)
    candidates = (path for path in paths if re.search(r"\.(node|so(\.\d+)*)$", path) or os.access(path, os.X_OK))
    files = (path for path in candidates if not os.path.islink(path) and kind_of(path) == native and path != PATCHELF)
    # A file with several hard links is patched once.
    return {os.stat(path).st_ino: path for path in files}.values()


def relocate(path):
    """Patches one file, and returns the system libraries that it needs."""
    needed = output_of(PATCHELF, "--print-needed", path)
    if not needed or "musl" in needed or "libc.so" in needed.split():
        return []
    found = re.findall(r"=> (/\S+) \(", output_of("ldd", path))
    is_program = output_of(PATCHELF, "--print-interpreter", path) != ""
    own_path = output_of(PATCHELF, "--print-rpath", path)
    if is_program or own_path:
        search_path = f"{own_path}:{libraries}" if is_program and own_path else own_path or str(libraries)
        subprocess.run([PATCHELF, "--force-rpath", "--set-rpath", search_path, path], check=True)
    if is_program:
        subprocess.run([PATCHELF, "--set-interpreter", libraries / loader.name, path], check=True)
    return [Path(library) for library in found if not Path(library).resolve().is_relative_to(root)]


loader = Path(output_of(PATCHELF, "--print-interpreter", "/bin/sh"))
with ThreadPoolExecutor(os.cpu_count()) as pool:
    wanted = {library for found in pool.map(relocate, native_files()) for library in found}

libraries.mkdir(exist_ok=True)
for library in {loader, *wanted, *(loader.resolve().parent / name for name in LOADED_LATE)}:
    shutil.copy(library, libraries / library.name)
