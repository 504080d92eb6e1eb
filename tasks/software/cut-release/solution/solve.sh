#!/usr/bin/env bash
set -euo pipefail
python3 - <<'PY'
import re

commits = re.split(r"^commit ", open("git-log.txt").read(), flags=re.M)[1:]
commits = commits[:next(n for n, commit in enumerate(commits) if re.search(r"tag: v[\d.]+\)", commit))]
reverted = re.findall(r"This reverts commit (\w+)", "".join(commits))
sections = {"Breaking": [], "Security": [], "Added": [], "Fixed": []}
for commit in reversed(commits):
    found = re.search(r"^    (\w+)\((\w+)\)(!?): (.*)", commit, re.M)
    if not found or commit.split()[0] in reverted or "    Changelog: skip" in commit:
        continue
    kind, scope, bang, subject = found.groups()
    fits = [bang or "    BREAKING CHANGE:" in commit, "    Security: yes" in commit, kind == "feat", kind in ("fix", "perf")]
    if section := next((name for name, fit in zip(sections, fits) if fit), None):
        sections[section].append(f"- {scope}: {subject}\n")

parts = [int(part) for part in open("VERSION").read().split(".")]
place = min(2, (0 if sections["Breaking"] else 1 if sections["Added"] else 2) + (parts[0] == 0))
version = ".".join(map(str, parts[:place] + [parts[place] + 1] + [0] * (2 - place)))
day = re.search(r"Date: +(\S+)", commits[0])[1]
notes = f"## {version} ({day})\n\n" + "".join(f"### {name}\n\n{''.join(lines)}\n" for name, lines in sections.items() if lines)
changelog = open("CHANGELOG.md").read().replace("## ", notes + "## ", 1)
open("CHANGELOG.md", "w").write(changelog)
open("VERSION", "w").write(version + "\n")
print(f"Prepared {version} in VERSION and CHANGELOG.md.")
PY
