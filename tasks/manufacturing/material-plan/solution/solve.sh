#!/usr/bin/env bash
set -euo pipefail
python3 - <<'PY'
import csv, json
from collections import Counter
from fractions import Fraction
from graphlib import TopologicalSorter
from math import ceil

START = "2025-09-15"
read = lambda name: list(csv.DictReader(open(f"{name}.csv")))
items = {row["item"]: row for row in read("items")}
bom = [row for row in read("bom") if row["valid_from"] <= START <= (row["valid_to"] or START)]
short = Counter({item: int(row["safety_stock"]) for item, row in items.items()})
for row in read("sales-orders"):
    short[row["item"]] += int(row["quantity"]) * (row["status"] == "firm")
for row in read("stock"):
    short[row["item"]] -= int(row["quantity"]) * (row["status"] != "quarantined")
for row in read("purchase-orders"):
    short[row["item"]] -= (int(row["ordered"]) - int(row["received"])) * (row["arrives"] <= START)

plan = {"make": {}, "buy": {}}
for item in TopologicalSorter({item: [row["parent"] for row in bom if row["component"] == item] for item in items}).static_order():
    if short[item] > 0:
        lot = int(items[item]["lot_multiple"])
        quantity = plan[items[item]["source"]][item] = ceil(max(short[item], int(items[item]["minimum_order"])) / lot) * lot
        for row in bom:
            if row["parent"] == item:
                short[row["component"]] += quantity * Fraction(row["quantity"]) / (1 - Fraction(row["scrap_percent"]) / 100)
json.dump(plan, open("plan.json", "w"), indent=2)
print(f"Make {len(plan['make'])} items and order {len(plan['buy'])}. See plan.json.")
PY
