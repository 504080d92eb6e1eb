#!/usr/bin/env bash
set -euo pipefail
python3 - <<'PY'
import csv
from collections import Counter
from datetime import date, timedelta
from itertools import combinations

read = lambda name: list(csv.DictReader(open(f"{name}.csv")))
staff = {row["engineer"]: row for row in read("engineers")}
weeks = [date(2025, 10, 6) + timedelta(7 * n) for n in range(12)]
history = [(row["primary"], row["secondary"]) for row in read("last-rota")]
leave = [row for row in read("leave") if row["status"] == "approved"]

def pairs(week):
    away = {row["engineer"] for row in leave if row["first_day"] <= str(week + timedelta(6)) and str(week) <= row["last_day"]}
    for a, b in combinations([name for name in staff if name not in away], 2):
        levels = {staff[a]["level"], staff[b]["level"]}
        if staff[a]["team"] != staff[b]["team"] and ("junior" not in levels or "senior" in levels):
            yield a, b

options = [list(pairs(week)) for week in weeks]

def extend(rota):
    turns = Counter(name for pair in rota for name in pair)
    if len(rota) == len(weeks):
        return rota
    if any(3 * (2 - turns[name]) >= len(weeks) - len(rota) for name in staff):
        return None
    resting = {name for pair in (history + rota)[-2:] for name in pair}
    for pair in options[len(rota)]:
        if all(name not in resting and turns[name] < 3 for name in pair) and (found := extend([*rota, pair])):
            return found

rota = extend([])
for flips in range(2 ** len(weeks)):
    roles = [pair[::-1] if flips >> n & 1 else pair for n, pair in enumerate(rota)]
    if {primary for primary, _ in roles} == staff.keys():
        break
with open("rota.csv", "w", newline="") as file:
    csv.writer(file).writerows([("week_starting", "primary", "secondary"), *((week, *pair) for week, pair in zip(weeks, roles))])
print("Wrote rota.csv.")
PY
