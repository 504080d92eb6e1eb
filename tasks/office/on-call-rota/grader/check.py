import csv
import json
import os
from collections import Counter
from datetime import date, timedelta

WEEKS = [str(date(2025, 10, 6) + timedelta(7 * n)) for n in range(12)]
BEFORE = [("E4", "E3"), ("E1", "E5")]
# Level, team, and the weeks (from 0) with approved leave. The workspace's copies could have been edited.
STAFF = {
    "E1": ("senior", "payments", [0, 1, 8]),
    "E2": ("senior", "platform", [2, 3, 4, 10, 11]),
    "E3": ("senior", "search", [5, 6, 7]),
    "E4": ("mid", "payments", [1, 2, 3]),
    "E5": ("mid", "platform", [6, 7, 8, 9]),
    "E6": ("junior", "search", [9, 10, 11]),
    "E7": ("junior", "payments", [2, 3, 4]),
    "E8": ("mid", "search", [1, 10, 11]),
}


def broken_rules():
    try:
        with open("rota.csv", encoding="utf-8-sig") as file:
            rows = sorted(csv.DictReader(file, skipinitialspace=True), key=lambda row: row["week_starting"])
        rota = [(row["primary"].strip(), row["secondary"].strip()) for row in rows]
    except (OSError, KeyError, AttributeError, ValueError):
        yield "rota.csv is missing or lacks a column"
        return
    turns = Counter(name for pair in rota for name in pair)
    if [row["week_starting"] for row in rows] != WEEKS or turns != dict.fromkeys(STAFF, 3):
        yield "it is not twelve weeks with three turns each"
        return
    if len({primary for primary, _ in rota}) < len(STAFF):
        yield "someone is never primary"
    for week, pair in enumerate(rota):
        levels, teams, leave = zip(*map(STAFF.get, pair))
        if week in leave[0] + leave[1]:
            yield f"{WEEKS[week]} falls in someone's leave"
        if teams[0] == teams[1] or ("junior" in levels and "senior" not in levels):
            yield f"{WEEKS[week]} has a pair that is not allowed"
        if any(set(pair) & set(earlier) for earlier in (BEFORE + rota)[week : week + 2]):
            yield f"{WEEKS[week]} comes too soon after another turn"


faults = list(broken_rules())
verdict = {"keeps every rule": {"score": 0 if faults else 1, "detail": "; ".join(faults)}}

with open(os.environ["MATRIX_VERDICT_FILE"], "w") as file:
    json.dump(verdict, file)
