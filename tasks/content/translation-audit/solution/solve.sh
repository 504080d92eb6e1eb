#!/usr/bin/env bash
set -euo pipefail
python3 - <<'PY'
import json, re
from pathlib import Path

def strings(path):
    sections = json.loads(path.read_text(encoding="utf-8"))
    return {f"{section}.{key}": text for section in sections for key, text in sections[section].items() if text.strip()}

markup = lambda text: sorted(re.findall(r"{.*?}|<.*?>", text))
locales = {path.stem: strings(path) for path in sorted(Path("locales").glob("*.json"))}
english, audit = locales.pop("en"), {}
for name, own in locales.items():
    shown = locales[name.split("-")[0]] | own
    audit[name] = {
        "missing": [key for key in english if key not in shown],
        "broken": [key for key in english if key in shown and markup(shown[key]) != markup(english[key])],
    }
json.dump(audit, open("audit.json", "w"), indent=2)
print(f"Audited {', '.join(audit)}. See audit.json.")
PY
