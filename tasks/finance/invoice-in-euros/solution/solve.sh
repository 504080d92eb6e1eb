#!/usr/bin/env bash
set -euo pipefail
python3 - <<'PY'
import re

invoice, agreement = open("invoice.txt").read(), open("agreement.md").read()
ordered = re.search(r"Ordered: (\S+)", invoice)[1]
total = float(re.search(r"Total: SEK ([\d,.]+)", invoice)[1].replace(",", ""))
(rate,) = [float(rate) for start, end, rate in re.findall(r"\| (\S+) to (\S+) +\| ([\d.]+)", agreement) if start <= ordered <= end]
print(f"{total / rate:.2f}", file=open("amount.txt", "w"))
print(f"We owe EUR {total / rate:.2f}, at the agreed rate of {rate}.")
PY
