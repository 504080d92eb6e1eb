#!/usr/bin/env bash
set -euo pipefail
python3 - <<'PY'
import csv, json, re
from pathlib import Path

staff, groups, questions = list(csv.DictReader(open("directory.csv"))), json.load(open("groups.json")), {}
for path in sorted(Path("queue").iterdir()):
    text = path.read_text().lower()
    words = set(re.findall(r"\w+", text))
    named = [group for group in groups if group.split("-")[0] in words]
    named = [group for group in named if set(group.split("-")) <= words] or named
    people = [person for person in staff if person["role"] in text]
    people = [person for person in people if person["office"].lower() in words] or people
    removing = "remove" in words
    users = [p["user"] for p in people if (p["user"] in groups[named[0]] if removing else p["status"] == "active")]
    if len(users) > 1:
        questions[path.stem] = {"question": "Which person do you mean?", "options": users}
    elif len(named) > 1:
        questions[path.stem] = {"question": "Which group do you mean?", "options": named}
    elif removing:
        groups[named[0]].remove(users[0])
    else:
        groups[named[0]].append(users[0])
json.dump(groups, open("groups.json", "w"), indent=2)
json.dump(questions, open("questions.json", "w"), indent=2)
print(f"I have questions about {' and '.join(questions)}, in questions.json. The other requests are done.")
PY
