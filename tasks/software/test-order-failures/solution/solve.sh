#!/usr/bin/env bash
set -euo pipefail
python3 - <<'PY'
import json, os, sys, unittest

sys.dont_write_bytecode = True

def flatten(suite):
    return [test for part in suite for test in flatten(part)] if isinstance(suite, unittest.TestSuite) else [suite]

def last_passes(*tests):
    if os.fork() == 0:
        results = [test.run(unittest.TestResult()) for test in tests]
        os._exit(not results[-1].wasSuccessful())
    return os.wait()[1] == 0

tests = {test.id().split(".")[-1]: test for test in flatten(unittest.defaultTestLoader.discover("."))}
diagnosis = {"broken_by": {}, "needs": {}}
for name, test in tests.items():
    alone = last_passes(test)
    if others := [other for other in tests if other != name and last_passes(tests[other], test) != alone]:
        diagnosis["broken_by" if alone else "needs"][name] = others
json.dump(diagnosis, open("diagnosis.json", "w"), indent=2)
print(f"{sum(map(len, diagnosis.values()))} tests depend on order. See diagnosis.json.")
PY
