#!/usr/bin/env bash
set -euo pipefail
python3 - <<'PY'
import csv, json, math
from collections import defaultdict
from datetime import datetime, timedelta

WINDOW, EXPORT = timedelta(7), datetime(2025, 4, 22)
exposures, purchases = defaultdict(list), defaultdict(list)
for row in csv.DictReader(open("exposures.csv")):
    if row["device"] != "bot":
        exposures[row["user"]].append((datetime.fromisoformat(row["time"]), row["arm"]))
for row in csv.DictReader(open("purchases.csv")):
    if row["status"] != "refunded":
        purchases[row["user"]].append(datetime.fromisoformat(row["time"]))

arms = {arm: {"users": 0, "converted": 0} for arm in ("control", "treatment")}
for user, seen in exposures.items():
    first, arm = min(seen)
    if len({shown for _, shown in seen}) == 1 and first + WINDOW <= EXPORT:
        arms[arm]["users"] += 1
        arms[arm]["converted"] += any(first <= time < first + WINDOW for time in purchases[user])

(n0, k0), (n1, k1) = (arm.values() for arm in arms.values())
pooled = (k0 + k1) / (n0 + n1)
z = (k1 / n1 - k0 / n0) / math.sqrt(pooled * (1 - pooled) * (1 / n0 + 1 / n1))
p = math.erfc(abs(z) / math.sqrt(2))
json.dump({**arms, "p_value": round(p, 5), "ship": z > 0 and p < 0.05}, open("readout.json", "w"), indent=2)
print(f"Conversion went from {k0 / n0:.1%} to {k1 / n1:.1%}, with p = {p:.4f}. See readout.json.")
PY
