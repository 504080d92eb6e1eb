#!/usr/bin/env bash
set -euo pipefail
python3 - <<'PY'
import csv, glob, json
from datetime import datetime, timezone

def rows(path):
    text = open(path, encoding="utf-8-sig").read().splitlines()
    german = ";" in text[0]
    for row in csv.DictReader(text, delimiter=";" if german else ","):
        for key in {"amount", "refunded"} & row.keys():
            row[key] = float(row[key].replace(".", "").replace(",", ".") if german else row[key].replace(",", ""))
        yield row

regions = {row["country"]: row["region"] for row in rows("regions.csv")}
rates = {(row["month"], row["currency"]): float(row["usd_per_unit"]) for row in rows("fx-rates.csv")}
versions = sorted((row for path in glob.glob("exports/*.csv") for row in rows(path)), key=lambda row: row["updated_at"])
totals, counted = dict.fromkeys(regions.values(), 0), 0
for order in {row["order_id"]: row for row in versions}.values():
    month = datetime.fromisoformat(order["placed_at"]).astimezone(timezone.utc).strftime("%Y-%m")
    if not "2025-01" <= month <= "2025-03" or order["email"].lower().endswith("@qa.example.com"):
        continue
    if order["status"].lower() in ("paid", "partially_refunded"):
        rate = 1 if order["currency"] == "USD" else rates[month, order["currency"]]
        totals[regions[order["country"]]] += (order["amount"] - order["refunded"]) * rate
        counted += 1
json.dump({"orders_counted": counted, "net_revenue_usd": {k: round(v, 2) for k, v in totals.items()}}, open("revenue.json", "w"))
print(f"Wrote revenue.json from {counted} orders.")
PY
