#!/usr/bin/env bash
set -euo pipefail
python3 - <<'PY'
import csv, json, re
from collections import defaultdict

def cents(text):
    return int(re.sub(r"\D", "", text) or 0) * (-1 if "(" in text else 1)

april = open("april-reconciliation.md").read()
statement = list(csv.DictReader(open("bank-statement.csv").read().split("\n\n")[1].splitlines()))
books, duplicates, book_balance = defaultdict(list), [], cents(re.search(r"cash book \| (\S+)", april)[1])
for number, amount in re.findall(r"cheque (\d+) \| (\S+)", april):
    books[number].append({"reference": f"CHQ {number}", "amount": amount})
for entry in csv.DictReader(open("cash-book.csv")):
    group = books[entry["reference"].split()[1]]
    if any((e["amount"], e.get("description")) == (entry["amount"], entry["description"]) for e in group):
        duplicates.append(entry["entry"])
    else:
        group.append(entry)
        book_balance += cents(entry["amount"])

total = lambda group: sum(cents(entry["amount"]) for entry in group)
unrecorded, wrong = [], []
for line in statement:
    amount = cents(line["Credit"]) - cents(line["Debit"])
    group = books.pop(re.sub(r"\D", "", line["Description"]).lstrip("0"), [])
    book_balance += amount - total(group)
    if not group:
        unrecorded.append(line["Line"])
    elif amount != total(group):
        wrong.append(group[0]["entry"])

open_items = {number: group for number, group in books.items() if total(group)}
bank_balance = cents(statement[-1]["Balance"]) + sum(map(total, open_items.values()))
assert bank_balance == book_balance
json.dump({
    "outstanding_cheques": [number for number, group in open_items.items() if group[0]["reference"].startswith("CHQ")],
    "deposits_in_transit": [e["entry"] for group in open_items.values() for e in group if e["reference"].startswith("SLIP")],
    "not_in_books": unrecorded, "wrong_amounts": wrong, "duplicate_entries": duplicates, "adjusted_balance": bank_balance / 100,
}, open("reconciliation.json", "w"), indent=2)
print(f"Bank and books both adjust to {bank_balance / 100:,.2f}. See reconciliation.json.")
PY
