"""Pins Python and its libraries from conda-forge, and installs pinned packages.

conda.py lock REQUEST      prints the request with the packages of each platform
conda.py install LOCK DIR
"""

import asyncio
import json
import os
import sys
from pathlib import Path

from rattler import Channel, GenericVirtualPackage, PackageName, PackageRecord, Subdir, RepoDataRecord, Version
from rattler import install, solve
from rattler.package import BuildString

CHANNEL = Channel("conda-forge")
PLATFORMS = ["linux-64", "linux-aarch64"]

# The oldest system that a default image is likely to be built on.
SYSTEM = [
    GenericVirtualPackage(PackageName(name), Version(version), BuildString("0"))
    for name, version in {"__unix": "0", "__linux": "4.18", "__glibc": "2.28"}.items()
]


async def pins_for(python, platform):
    records = await solve([CHANNEL], [f"python={python}"], platforms=[platform, "noarch"], virtual_packages=SYSTEM)
    return {f"{record.subdir}/{record.file_name}": record.sha256.hex() for record in sorted(records, key=str)}


async def lock(request_path):
    request = json.loads(Path(request_path).read_text())
    interpreter = {platform: await pins_for(request["python"], platform) for platform in PLATFORMS}
    print(json.dumps({**request, "interpreter": interpreter}, indent=2), flush=True)


def record_of(path, sha256):
    subdir, file_name = path.split("/")
    name, version, build = file_name.removesuffix(".conda").removesuffix(".tar.bz2").rsplit("-", 2)
    package = PackageRecord(name, version, BuildString(build), 0, subdir, sha256=bytes.fromhex(sha256))
    return RepoDataRecord(package, file_name, CHANNEL.base_url + path, CHANNEL.base_url)


async def install_locked(lock_path, folder):
    pins = json.loads(Path(lock_path).read_text())["interpreter"][str(Subdir.current())]
    await install([record_of(*pin) for pin in pins.items()], folder, show_progress=False)


asyncio.run({"lock": lock, "install": install_locked}[sys.argv[1]](*sys.argv[2:]))
# Now and then a thread of rattler's aborts Python while it shuts down, after the work is done.
os._exit(0)
