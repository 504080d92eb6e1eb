#!/usr/bin/env bash
set -euo pipefail
python3 - <<'PY'
import json, struct, zlib

# The file is 8-bit RGB, in one IDAT chunk, with no row filters.
data = open("wafer.png", "rb").read()
width, height = struct.unpack(">II", data[16:24])
raw = zlib.decompress(data[41:-16])
pixel = lambda x, y: raw[(at := y * (3 * width + 1) + 1 + 3 * x):at + 3]

# Read off the picture: the legend from top to bottom, and the centre and pitch of the dies.
legend = {pixel(585, 115 + 44 * n): name for n, name in enumerate(["slow", "pass", "open", "skipped", "leakage"])}
dies = {(x, y): legend.get(pixel(65 + 32 * x, 90 + 32 * y)) for y in range(15) for x in range(15)}
counts = {name: list(dies.values()).count(name) for name in ("pass", "slow", "leakage", "open")}
ink = [
    f"{chr(65 + x)}{y + 1}" for (x, y), result in dies.items()
    if result in ("pass", "slow")
    and sum(dies.get((x + dx, y + dy)) in ("open", "leakage") for dx in (-1, 0, 1) for dy in (-1, 0, 1)) >= 3
]
percent = round(100 * (counts["pass"] + counts["slow"] - len(ink)) / sum(counts.values()), 1)
json.dump({"counts": counts, "ink_out": ink, "yield_percent": percent}, open("disposition.json", "w"), indent=2)
print(f"Yield is {percent}% after inking {len(ink)} dies. See disposition.json.")
PY
