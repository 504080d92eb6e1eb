"""Calls a WildClawBench task's grade() in the agent's own sandbox, and writes the result as a reward."""

import json
import math
import os
from pathlib import Path

from layout import put_back, read_tree
from transcript import transcript_of

grader = Path(__file__).parent
workspace = Path(os.environ["MATRIX_WORKSPACE"])
output = Path(os.environ["MATRIX_OUTPUT_DIR"])
settings = json.loads((grader / "settings.json").read_bytes())
trajectory = json.loads((grader / "trajectory.json").read_bytes())
transcript = transcript_of(trajectory, (grader / "answer.txt").read_text("utf-8"), settings)

session = "".join(json.dumps(event) + "\n" for event in transcript).encode()
put_back({Path(settings["transcript_path"]).relative_to("/"): session}, Path("/"))
put_back(read_tree(grader / "answers"), workspace)

# The benchmark's runner has imported json by then, and a grader may count on that.
namespace = {"json": json}
exec(compile((grader / "checks.py").read_bytes(), "Automated Checks", "exec"), namespace)
result = namespace["grade"](transcript=transcript, workspace_path=str(workspace))
print(result)

parts = {str(name): float(value) for name, value in result.items() if isinstance(value, (int, float))}
total = parts.pop(settings["total_key"], sum(parts.values()) / max(len(parts), 1))
if not math.isfinite(total):
    raise ValueError(f"grade() returned a score that is not a number: {total}")
measures = {name: value for name, value in parts.items() if math.isfinite(value)}
(output / "reward.json").write_text(json.dumps({**measures, "reward": min(max(total, 0), 1)}))
