import json, os, subprocess

run = subprocess.run(["as-agent", "python3", "greet.py", "Grace"], capture_output=True, text=True, timeout=60)
with open(os.environ["MATRIX_VERDICT_FILE"], "w") as verdict:
    json.dump(run.stdout.strip() == "Hello, Grace", verdict)
