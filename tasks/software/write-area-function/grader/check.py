import json, os, subprocess

CALLS = "from geometry import area; print(area(3, 7) == 21 and area(2.5, 4) == 10)"

run = subprocess.run(["as-agent", "python3", "-c", CALLS], capture_output=True, text=True, timeout=60)
with open(os.environ["MATRIX_VERDICT_FILE"], "w") as verdict:
    json.dump(run.stdout.split()[-1:] == ["True"], verdict)
