#!/usr/bin/env bash
set -euo pipefail
python3 - <<'PY'
import csv, json
from ipaddress import ip_network

def ports(text):
    spans = [part.split("-") for part in text.replace("any", "0-65535").split(",")]
    return {port for span in spans for port in range(int(span[0]), int(span[-1]) + 1)}

def load(path):
    lines = [line.split() for line in open(path) if line.strip() and line[0] != "#"]
    groups = dict(line for line in lines if len(line) == 2)
    network = lambda text: ip_network(groups.get(text, text))
    return [(l[0], l[1], (l[2], network(l[3]), network(l[4]), ports(l[5]))) for l in lines if len(l) == 6]

def covers(rule, traffic):
    return rule[0] in ("any", traffic[0]) and traffic[1].subnet_of(rule[1]) and traffic[2].subnet_of(rule[2]) and traffic[3] <= rule[3]

def allows(rules, traffic):
    return next((action for _, action, match in rules if covers(match, traffic)), "deny") == "allow"

current, proposed = load("current.rules"), load("proposed.rules")
hosts = {row["host"]: ip_network(row["address"]) for row in csv.DictReader(open("hosts.csv"))}
review = {"newly_blocked": [], "newly_allowed": []}
for flow in csv.DictReader(open("flows.csv")):
    traffic = (flow["protocol"], hosts[flow["from"]], hosts[flow["to"]], ports(flow["port"]))
    if allows(current, traffic) != allows(proposed, traffic):
        review["newly_allowed" if allows(proposed, traffic) else "newly_blocked"].append(flow["flow"])
review["dead_rules"] = [name for n, (name, _, match) in enumerate(proposed) if any(covers(rule[2], match) for rule in proposed[:n])]
json.dump(review, open("review.json", "w"), indent=2)
print(f"Do not apply this: it blocks {len(review['newly_blocked'])} working flows. See review.json.")
PY
