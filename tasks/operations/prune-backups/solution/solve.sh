#!/usr/bin/env bash
set -euo pipefail
cat > prune.sh <<'SH'
#!/usr/bin/env bash
# Applies RETENTION.md. Usage: prune.sh [--dry-run] DIR
exec python3 - "$@" <<'PY'
import argparse, os, re
from collections import defaultdict

parser = argparse.ArgumentParser(prog="prune.sh")
parser.add_argument("--dry-run", action="store_true")
parser.add_argument("dir")
options = parser.parse_args()
os.chdir(options.dir)

databases = defaultdict(list)
for name in sorted(os.listdir()):
    if (found := re.fullmatch(r"(.+)-(\d{4}-\d\d)-\d\d\.sql\.gz", name)) and os.path.isfile(name):
        databases[found[1]].append((found[2], name))
for backups in databases.values():
    keep = [name for _, name in backups[-3:]] + list(dict(backups).values())[-3:]
    for _, name in backups:
        if name not in keep and not os.path.exists(name + ".hold"):
            print(name)
            if not options.dry_run:
                os.remove(name)
PY
SH
echo "Rewrote prune.sh to go by the date in each name, one database at a time."
