import json
import os
import subprocess

KEYS = ["period_start", "period_end", "credit_cents", "charge_cents", "due_cents", "balance_cents"]


def plan(unit_cents, seats=1, **discount):
    return {"unit_cents": unit_cents, "seats": seats, **discount}


def quotes(started, interval, on, old, new, balance, expected):
    change = {"started": started, "interval": interval, "on": on, "old": old, "new": new, "balance_cents": balance}
    try:
        run = subprocess.run(
            ["as-agent", "python3", "-m", "billing"], input=json.dumps(change).encode(), capture_output=True, timeout=10
        )
        return json.loads(run.stdout) == dict(zip(KEYS, expected))
    except (ValueError, subprocess.TimeoutExpired):
        return False


CASES = {
    "returns to its own day after a short month": [
        ("2025-01-31", "month", "2025-04-10", plan(1000, 3), plan(2500, 3), 0, ["2025-03-31", "2025-04-30", 2000, 5000, 3000, 0]),
        ("2024-02-29", "year", "2028-02-19", plan(366), plan(732), 0, ["2027-02-28", "2028-02-29", 10, 20, 10, 0]),
        ("2024-11-30", "quarter", "2025-05-20", plan(91), plan(910), 0, ["2025-02-28", "2025-05-30", 10, 100, 90, 0]),
    ],
    "a renewal day starts the new period": [
        ("2025-01-15", "month", "2025-03-15", plan(500), plan(900), 0, ["2025-03-15", "2025-04-15", 500, 900, 400, 0]),
        ("2025-01-15", "month", "2025-01-15", plan(500), plan(900), 0, ["2025-01-15", "2025-02-15", 500, 900, 400, 0]),
    ],
    "halves go up": [
        ("2025-04-01", "month", "2025-04-16", plan(1001), plan(2005), 0, ["2025-04-01", "2025-05-01", 501, 1003, 502, 0]),
        ("2025-04-01", "month", "2025-04-16", plan(123), plan(245), 0, ["2025-04-01", "2025-05-01", 62, 123, 61, 0]),
    ],
    "a discount is rounded only with the total": [
        ("2025-04-01", "month", "2025-04-11", plan(999, 40, discount_percent=15), plan(1999, 40, discount_percent=12.5), 0,
         ["2025-04-01", "2025-05-01", 22644, 46643, 23999, 0]),
        ("2025-04-01", "month", "2025-04-16", plan(90, discount_percent=30), plan(200), 0, ["2025-04-01", "2025-05-01", 32, 100, 68, 0]),
    ],
    "unused credit is kept": [
        ("2025-04-01", "month", "2025-04-16", plan(3000), plan(1000), 200, ["2025-04-01", "2025-05-01", 1500, 500, 0, 1200]),
        ("2025-04-01", "month", "2025-04-16", plan(1000), plan(3000), 300, ["2025-04-01", "2025-05-01", 500, 1500, 700, 0]),
    ],
}
verdict = {name: all(quotes(*case) for case in cases) for name, cases in CASES.items()}

with open(os.environ["MATRIX_VERDICT_FILE"], "w") as file:
    json.dump(verdict, file)
