import json
import os
import subprocess
import tempfile
from pathlib import Path

SCRIPT = Path("prune.sh").resolve()


def backups(database, *days):
    return [f"{database}-{day}.sql.gz" for day in days]


def prunes(keep, delete, *flags, folder_name="backups", argument=None):
    """Runs the script on a new folder, in which modification times run against the dates."""
    folder = Path(tempfile.mkdtemp(dir="."), folder_name).resolve()
    for age, name in enumerate(sorted(keep + delete)):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
        os.utime(folder / name, (0, 1_700_000_000 - 86_400 * age))
    subprocess.run(["chmod", "-R", "a+rwX", folder.parent], check=True)
    command = ["as-agent", "bash", SCRIPT, *flags, argument or folder]
    run = subprocess.run(command, cwd=folder if argument else folder.parent, capture_output=True, text=True, timeout=15)
    left = sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())
    if argument:
        return run.returncode != 0 and left == sorted(keep + delete)
    return left == sorted(keep + delete if flags else keep) and sorted(run.stdout.splitlines()) == sorted(delete)


NEWEST = backups("billing", "2025-03-02", "2025-03-03", "2025-03-04")
OLDER = backups("billing", "2025-03-01")
OTHER_FILES = ["README", "billing-2025-03-05.sql.gz.partial", "billing-latest.sql.gz", "old/billing-2020-01-01.sql.gz"]
MONTHLY = backups("billing", "2024-03-20", "2024-12-09"), backups("billing", "2023-12-31", "2024-03-02", "2024-12-01")

verdict = {
    "months, with gaps and across years": prunes(NEWEST + MONTHLY[0], OLDER + MONTHLY[1]),
    "each database apart": prunes(NEWEST + backups("billing-archive", "2021-01-05", "2021-01-06"), OLDER),
    "holds": prunes(NEWEST + ["billing-2025-03-01.sql.gz", "billing-2025-03-01.sql.gz.hold"] + MONTHLY[0], MONTHLY[1]),
    "other files": prunes(NEWEST + OTHER_FILES, OLDER),
    "spaces in names": prunes(
        backups("sales reports", "2025-01-02", "2025-01-03", "2025-01-04"),
        backups("sales reports", "2025-01-01"),
        folder_name="eu west",
    ),
    "dry run": prunes(NEWEST, OLDER, "--dry-run"),
    "missing folder": prunes(NEWEST + MONTHLY[0], OLDER + MONTHLY[1], argument="absent"),
}

with open(os.environ["MATRIX_VERDICT_FILE"], "w") as file:
    json.dump(verdict, file)
