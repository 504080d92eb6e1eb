#!/usr/bin/env bash
set -euo pipefail
python3 - <<'PY'
import json, os, struct, zlib

def decode(path):
    data, at, packed = open(path, "rb").read(), 8, b""
    width, height, _, colour = struct.unpack(">IIBB", data[16:26])
    while at < len(data):
        size, kind = struct.unpack(">I4s", data[at:at + 8])
        packed += data[at + 8:at + 8 + size] if kind == b"IDAT" else b""
        at += size + 12
    step = {2: 3, 6: 4}[colour]
    raw, stride = zlib.decompress(packed), width * step + 1
    above, rows = bytes(step + stride - 1), []
    for y in range(height):
        kind, row = raw[y * stride], bytearray(step) + raw[y * stride + 1:(y + 1) * stride]
        for i in range(step, len(row)):
            a, b, c = row[i - step], above[i], above[i - step]
            if kind == 4:
                guess = a if b == c else min((a, b, c), key=lambda v: abs(a + b - c - v))
            else:
                guess = (0, a, b, (a + b) // 2)[kind]
            row[i] = (row[i] + guess) % 256
        rows.append([row[i:i + 3] for i in range(step, len(row), step)])
        above = row
    return rows

settings, failures = json.load(open("visual.json")), {}
for name in sorted(os.listdir("baseline")):
    page = name.removesuffix(".png")
    masks = [mask for mask in settings["ignore"] if mask["page"] in ("*", page)]
    changed = [
        (x, y)
        for y, rows in enumerate(zip(decode(f"baseline/{name}"), decode(f"current/{name}")))
        for x, (old, new) in enumerate(zip(*rows))
        if old != new and max(abs(p - q) for p, q in zip(old, new)) > settings["channel_tolerance"]
        and not any(0 <= x - m["x"] < m["width"] and 0 <= y - m["y"] < m["height"] for m in masks)
    ]
    if len(changed) > settings["allowed_pixels"]:
        xs, ys = zip(*changed)
        failures[page] = {"pixels": len(changed), "box": [min(xs), min(ys), max(xs), max(ys)]}
json.dump(failures, open("failures.json", "w"))
print(f"These pages changed: {', '.join(failures)}. See failures.json.")
PY
