#!/usr/bin/env bash
set -euo pipefail
python3 - <<'PY'
import glob, json
from collections import defaultdict
from xml.etree import ElementTree

history = [line.split()[0] for line in open("git-log.txt")][:0:-1]
results, machine_faults = defaultdict(list), defaultdict(set)
for path in glob.glob("reports/*.xml"):
    suite = ElementTree.parse(path).getroot()
    run = {item.get("name"): item.get("value") for item in suite.iter("property")}
    for case in suite.iter("testcase"):
        if run["branch"] != "main" or case.find("skipped") is not None:
            continue
        test = f"{case.get('classname')}::{case.get('name')}"
        if len(case) and "No space left" in case[0].get("message"):
            machine_faults[suite.get("hostname")].add(test)
        else:
            results[test].append((history.index(run["commit"]), len(case) == 0))

((runner, victims),) = machine_faults.items()
triage = {"infrastructure": sorted(victims), "flaky": [], "fixed": [], "regressions": {}, "faulty_runner": runner}
for test, outcomes in results.items():
    passed, failed = ({commit for commit, ok in outcomes if ok == wanted} for wanted in (True, False))
    if passed & failed:
        triage["flaky"].append(test)
    elif failed and max(passed) > max(failed):
        triage["fixed"].append(test)
    elif failed:
        triage["regressions"][test] = history[min(failed)]
json.dump(triage, open("triage.json", "w"), indent=2)
print(f"{len(triage['regressions'])} regressions are still open, and {runner} is out of disk. See triage.json.")
PY
