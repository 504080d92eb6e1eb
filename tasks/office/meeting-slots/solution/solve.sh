#!/usr/bin/env bash
set -euo pipefail
python3 - <<'PY'
import csv, json, re
from datetime import datetime, timedelta

DAYS = ["MO", "TU", "WE", "TH", "FR", "SA", "SU"]
window = [datetime(2025, 3, 24) + timedelta(n) for n in range(12) if n % 7 < 5]

def blocks(text, name):
    return [dict(re.findall(r"^([A-Z]+)[^:\n]*:(.*)$", body, re.M)) for body in re.findall(f"BEGIN:{name}\n(.*?)END:{name}", text, re.S)]

def rule_of(block):
    return dict(part.split("=") for part in block["RRULE"].split(";"))

def stamp(value):
    return datetime.strptime((value + "T000000")[:15], "%Y%m%dT%H%M%S")

def offset(text, day):
    summer = blocks(text, "DAYLIGHT")[0]
    nth = int(rule_of(summer)["BYDAY"][:-2])
    sundays = [d for d in (datetime(2025, 3, n) for n in range(1, 32)) if d.weekday() == 6]
    changed = day >= sundays[nth - 1 if nth > 0 else nth]
    return timedelta(hours=int(summer["TZOFFSETTO" if changed else "TZOFFSETFROM"][:3]))

def starts(event):
    first = stamp(event["DTSTART"])
    if "RRULE" not in event:
        return [first]
    rule = rule_of(event)
    return [
        start for start in (datetime.combine(day, first.time()) for day in window)
        if DAYS[start.weekday()] in rule["BYDAY"]
        and first <= start <= stamp(rule.get("UNTIL", "29990101"))
        and (start - first).days // 7 % int(rule.get("INTERVAL", 1)) == 0
        and f"{start:%Y%m%dT%H%M%S}" not in event.get("EXDATE", "")
    ]

busy = []
for person in csv.DictReader(open("attendees.csv")):
    text = open(f"calendars/{person['attendee']}.ics").read()
    for day in window:
        opens, closes = (datetime.fromisoformat(f"{day:%F} {person[key]}") - offset(text, day) for key in ("day_starts", "day_ends"))
        busy += [(day, opens), (closes, day + timedelta(1))]
    for event in blocks(text, "VEVENT"):
        if event.get("STATUS") != "CANCELLED" and event.get("TRANSP") != "TRANSPARENT":
            for start in starts(event):
                if not event["DTSTART"].endswith("Z"):
                    start -= offset(text, start)
                busy.append((start, start + (stamp(event["DTEND"]) - stamp(event["DTSTART"]))))

slots = {"week_of_march_24": [], "week_of_march_31": []}
for day in window:
    for start in (day + timedelta(minutes=30 * n) for n in range(48)):
        if not any(start < end and begin < start + timedelta(hours=1) for begin, end in busy):
            slots["week_of_march_24" if day in window[:5] else "week_of_march_31"].append(f"{start:%F %H:%M}")
json.dump(slots, open("slots.json", "w"), indent=2)
print(f"Wrote {sum(map(len, slots.values()))} possible start times to slots.json.")
PY
