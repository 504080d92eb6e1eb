#!/usr/bin/env bash
set -euo pipefail
python3 - <<'PY'
import csv, json, subprocess

tool = lambda name, **arguments: json.loads(subprocess.check_output(["task-tool", name, json.dumps(arguments)]))
depots = {region: row["depot"] for row in csv.DictReader(open("depots.csv")) for region in row["regions"].split(";")}
orders = sorted((row for row in csv.DictReader(open("orders.csv")) if row["status"] == "open"), key=lambda row: row["order"])
stock = {depot: tool("stock_of_depot", depot=depot) for depot in {depots[row["region"]] for row in orders}}
short = []
for row in orders:
    free = stock[depots[row["region"]]]
    if free[row["item"]] < int(row["quantity"]):
        short.append(row["order"])
    else:
        free[row["item"]] -= int(row["quantity"])
print(*short, sep="\n", file=open("short.txt", "w"))
print("Short:", *short)
PY
