#!/usr/bin/env bash
set -euo pipefail
python3 - <<'PY'
import csv, json, unicodedata
from collections import Counter
from datetime import date, timedelta
from decimal import Decimal

RUN = date(2025, 6, 12)
read = lambda path: list(csv.DictReader(open(path, encoding="utf-8-sig")))
net = Counter()
for row in {row["document"]: row for row in read("payables.csv")}.values():
    cents = int(Decimal(row["amount"].replace(",", "")) * 100)
    if row["approved"] == "yes" and (cents < 0 or row["due"] <= str(RUN + timedelta(7))):
        net[row["vendor"]] += cents

vendors, held, details, total, accounts = {row["vendor"]: row for row in read("vendors.csv")}, {}, [], 0, 0
for key, cents in sorted(net.items()):
    vendor = vendors[key]
    reasons = {"on_hold": vendor["status"] == "on hold", "bad_account": int(vendor["account"]) % 97 != 1, "nothing_due": cents <= 0}
    if any(reasons.values()):
        held[key] = next(filter(reasons.get, reasons))
        continue
    name = unicodedata.normalize("NFD", vendor["name"]).encode("ascii", "ignore").decode().upper().replace("&", "+")
    details.append(f"D{vendor['account']}{name:<24.24}{cents:010}{key}")
    total += cents
    accounts += int(vendor["account"])

header = f"H{RUN:%Y%m%d}{int(read('sent-files.csv')[-1]['sequence']) + 1:05}"
print(header, *details, f"T{len(details):03}{total:012}{accounts % 10**6:06}", sep="\n", file=open("payments.txt", "w"))
json.dump(held, open("held.json", "w"), indent=2)
print(f"payments.txt pays {total / 100:,.2f} to {len(details)} vendors; held.json lists {len(held)} held back.")
PY
