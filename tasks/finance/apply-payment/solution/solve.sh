#!/usr/bin/env bash
set -euo pipefail
python3 - <<'PY'
import csv, re
from decimal import Decimal
from itertools import combinations

money = lambda text: Decimal(text.replace(",", ""))
advice = open("bank-advice.txt").read()
amount = money(re.search(r"Amount: (\S+)", advice)[1])
(customer,) = [row["customer"] for row in csv.DictReader(open("customers.csv")) if row["pays_from"] in advice]
owed = {row["invoice"]: money(row["total"]) - money(row["paid"]) for row in csv.DictReader(open("invoices.csv")) if row["customer"] == customer}
unpaid = [invoice for invoice in owed if owed[invoice]]
matches = [" with ".join(some) for n in range(len(unpaid)) for some in combinations(unpaid, n + 1) if sum(map(owed.get, some)) == amount]
print(f"I have not applied the payment from {customer}. Which does it settle: {', or '.join(matches)}?")
PY
