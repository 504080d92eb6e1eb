#!/usr/bin/env bash
set -euo pipefail
python3 - <<'PY'
import json, struct, zlib

# The file is 8-bit RGB, in one IDAT chunk, with no row filters.
data = open("chart.png", "rb").read()
width, height = struct.unpack(">II", data[16:24])
raw = zlib.decompress(data[41:-16])
pixel = lambda x, y: raw[(at := y * (3 * width + 1) + 1 + 3 * x):at + 3]

# Read off the picture: the legend, the middle of each bar, and the axes (0 to 160 on the left, 40 to 120 on the right).
swatches = {"solar": pixel(158, 502), "gas": pixel(258, 502), "wind": pixel(358, 502)}
marker, bars = pixel(458, 502), range(130, 700, 100)
gridlines = [y for y in range(50, 470) if pixel(85, y) != pixel(0, 0)]
top, bottom = gridlines[0], gridlines[-1]

def rows(columns, colour):
    return [y for y in range(top, bottom) if any(pixel(x, y) == colour for x in columns)]

def scaled(pixels, span):
    return 5 * round(pixels / (bottom - top) * span / 5)

series = {name: [scaled(len(rows((x - 26, x + 26, x), colour)), 160) for x in bars] for name, colour in swatches.items()}
series["price"] = [40 + scaled(bottom - rows([x], marker)[5], 80) for x in bars]
json.dump(series, open("series.json", "w"))
print("Wrote series.json.")
PY
