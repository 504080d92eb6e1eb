#!/usr/bin/env bash
set -euo pipefail
python3 - <<'PY'
import re

notes = open("edit-notes.txt").read()
frame = 1000 // int(re.search(r"(\d+) frames a second", notes)[1])
marks = [int(m) * 60000 + int(s) * 1000 + int(f) * frame for m, s, f in re.findall(r"(\d\d):(\d\d):(\d\d)", notes)]
titles = int(re.search(r"Added (\d+) seconds", notes)[1]) * 1000

def moved(stamp):
    h, m, s, ms = map(int, re.split("[:,]", stamp))
    time = ((h * 60 + m) * 60 + s) * 1000 + ms
    time += titles - sum(max(0, min(time, end) - start) for start, end in zip(marks[::2], marks[1::2]))
    return f"{time // 3600000:02}:{time // 60000 % 60:02}:{time // 1000 % 60:02}.{time % 1000:03}"

cues = []
for block in open("course.srt", encoding="utf-8-sig").read().strip().split("\n\n"):
    _, times, text = block.split("\n", 2)
    start, end = map(moved, times.split(" --> "))
    if start < end:
        cues.append(f"{start} --> {end}\n{text}")
print("WEBVTT", *cues, sep="\n\n", file=open("course.vtt", "w"))
print(f"Wrote {len(cues)} cues to course.vtt.")
PY
