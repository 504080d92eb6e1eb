#!/usr/bin/env bash
set -euo pipefail
python3 - <<'PY'
import glob, json, re
from datetime import date, datetime, timedelta

TODAY = date(2025, 6, 2)

def date_after(words, text):
    return datetime.strptime(re.search(words + r" (\d+ \w+ \d{4})", text)[1], "%d %B %Y").date()

clauses = dict(re.findall(r"^(\d\.\d) (.*?)(?:\n\n|\Z)", open("contract/master-agreement.md").read(), re.M | re.S))
for path in sorted(glob.glob("contract/amendment-*")):
    text = open(path).read()
    if text.count(": signed") == 2 and date_after("Effective", text) <= TODAY:
        for clause, old, new in re.findall(r'clause (\d\.\d), "(.*?)" is replaced by "(.*?)"', text):
            clauses[clause] = clauses[clause].replace(old, new)

def number(clause, pattern):
    return int(re.search(pattern, clauses[clause])[1].replace(",", ""))

start = date_after("accepted the Service on", open("contract/acceptance-certificate.md").read())
anniversary = lambda years: start.replace(year=start.year + years)
years = initial = number("2.1", r"(\d+) months") // 12
while anniversary(years) <= TODAY:
    years += number("2.2", r"(\d+) months") // 12
ends = anniversary(years) - timedelta(1)
rises = sum(anniversary(n) <= TODAY for n in range(initial, years))
fee = round(number("3.1", r"USD ([\d,]+)") * (1 + number("3.2", r"(\d+)%") / 100) ** rises, 2)
notice = number("2.2", r"(\d+) days")
business_days = [day for day in (ends - timedelta(notice + n) for n in range(30)) if day.weekday() < 5]
send = business_days[number("5.1", r"(\d+) Business Days")]
json.dump({
    "current_term_ends": str(ends), "notice_days": notice, "last_day_to_send_notice": str(send), "annual_fee": fee,
    "liability_cap": fee * number("4.1", r"(\d+)%") / 100, "payment_days": number("3.3", r"within (\d+) days"),
}, open("terms.json", "w"), indent=2)
print(f"The term ends on {ends}; notice must go to the courier by {send}. The rest is in terms.json.")
PY
