#!/usr/bin/env bash
set -euo pipefail
python3 - <<'PY'
import csv, json, re
from collections import Counter

cover = dict(line.strip().split(": ") for line in open("claim/cover-sheet.txt"))
rate = float(cover["Card rate"].split()[3])
limits = [row for row in csv.DictReader(open("skills/employee-travel-claims/references/limits.csv"))
          if row["city"] == cover["Destination"] and row["from"] <= cover["Left"]][-1]
payable, meals, receipts, rejected = Counter(), Counter(), set(), []
for line in csv.DictReader(open("claim/lines.csv")):
    category, text, receipt = line["category"], line["description"], line["receipt"]
    to_usd = 1 if line["currency"] == "USD" else rate
    usd = float(line["amount"]) * to_usd
    if receipt in receipts if receipt else usd > 25 and category != "mileage":
        rejected.append(line["line"])
    elif category == "meal":
        meals[line["date"]] += usd - sum(map(float, re.findall(r"(?:wine|beer) ([\d.]+)", text))) * to_usd
    elif category == "mileage":
        payable[category] += 0.45 * int(re.search(r"(\d+) km", text)[1])
    elif category == "lodging":
        payable[category] += min(usd, int(re.search(r"(\d+) night", text)[1]) * int(limits["lodging_per_night_usd"]))
    else:
        payable[category] += usd
    receipts.add(receipt)
for day, usd in meals.items():
    payable["meal"] += min(usd, int(limits["meals_per_day_usd"]) * (0.75 if day in (cover["Left"], cover["Returned"]) else 1))
total = round(payable.total(), 2)
json.dump({"rejected_lines": rejected, "payable": {k: round(v, 2) for k, v in payable.items()}, "total": total}, open("audit.json", "w"), indent=2)
print(f"{total:.2f} USD is payable; rejected {', '.join(rejected)}. See audit.json.")
PY
