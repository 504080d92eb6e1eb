#!/usr/bin/env bash
set -euo pipefail
cat > billing/money.py <<'PY'
from fractions import Fraction
from math import floor


def price(plan):
    return plan["unit_cents"] * plan["seats"] * (1 - Fraction(str(plan.get("discount_percent", 0))) / 100)


def share(cents, days, period_days):
    return floor(cents * days / period_days + Fraction(1, 2))
PY
sed -i '/^def period_of/,$d' billing/periods.py
cat >> billing/periods.py <<'PY'
def period_of(started, interval, on):
    step, months = MONTHS[interval], 0
    while add_months(started, months + step) <= on:
        months += step
    return add_months(started, months), add_months(started, months + step)
PY
sed -i 's/max(balance - charge, 0)/max(balance + credit - charge, 0)/' billing/quote.py
python3 -m unittest -q
echo "Fixed the drifting renewal day, changes on a renewal day, rounding, and credit that was lost on a downgrade."
