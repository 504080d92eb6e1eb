"""Calls a Markdown task's grade() as its benchmark's runner would, and turns the result into a verdict."""

import json
import math
import os
import subprocess
from pathlib import Path

from layout import mirror_output, put_back, read_tree
from transcript import transcript_of

NOBODY = 65534


def main():
    grader = Path(os.environ["MATRIX_GRADER_DIR"])
    workspace = Path(os.environ["MATRIX_WORKSPACE"])
    settings = json.loads((grader / "settings.json").read_bytes())
    code = compile((grader / "checks.py").read_bytes(), "Automated Checks", "exec")
    answers = read_tree(grader / "answers")
    trajectory = json.loads(Path(os.environ["MATRIX_TRAJECTORY_FILE"]).read_bytes())
    answer = Path(os.environ["MATRIX_ANSWER_FILE"]).read_text("utf-8")
    transcript = transcript_of(trajectory, answer, settings)
    if "transcript_path" in settings:
        path = Path(settings["transcript_path"])
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(event) + "\n" for event in transcript))

    with open(os.environ.pop("MATRIX_VERDICT_FILE"), "w") as verdict:
        give_up_root()
        if settings.get("mirrors_output"):
            mirror_output(workspace)
        put_back(answers, workspace)
        isolate_own_tests(workspace)

        namespace = {}
        exec(code, namespace)
        if settings.get("by_keyword"):
            result = namespace["grade"](transcript=transcript, workspace_path=str(workspace))
        else:
            result = namespace["grade"](transcript, str(workspace))
        json.dump(verdict_of(result, settings.get("total_key")), verdict)


def give_up_root():
    """Graders start the agent's programs. Linux closes a process that has changed user to them, and so the verdict."""
    os.set_inheritable(3, False)
    # Graders ask whether paths under /root exist, which must not raise.
    os.chmod("/root", 0o755)
    os.environ["HOME"] = "/tmp"
    os.setgroups([])
    os.setgid(NOBODY)
    os.setuid(NOBODY)


def isolate_own_tests(workspace):
    """`python -m pytest` searches the workspace first, so a pandas.py there would run inside the grader's own tests."""
    start = subprocess.Popen.__init__

    def start_isolated(self, args, *others, **options):
        words = [str(word) for word in args] if isinstance(args, (list, tuple)) else []
        tests = [Path(word) for word in words[3:] if word.endswith(".py")]
        are_own = tests and all(test.is_absolute() and not test.is_relative_to(workspace) for test in tests)
        if words[1:3] == ["-m", "pytest"] and are_own:
            args = [args[0], "-P", *args[1:]]
        start(self, args, *others, **options)

    subprocess.Popen.__init__ = start_isolated


def verdict_of(result, total_key):
    """Every number weighs the same, and anything else in the result is a note."""
    if not isinstance(result, dict):
        raise TypeError(f"grade() returned {type(result).__name__}, not a dict of scores")
    scores = {str(name): float(value) for name, value in result.items() if isinstance(value, (int, float))}
    if not all(map(math.isfinite, scores.values())):
        raise ValueError(f"grade() returned a score that is not a number: {scores}")
    if scores and total_key not in scores and all(0 <= score <= 1 for score in scores.values()):
        return scores

    name = total_key if total_key in scores else "mean"
    total = scores[name] if total_key in scores else sum(scores.values()) / max(len(scores), 1)
    return {name: {"score": min(max(total, 0), 1), "detail": repr(result)[:2000]}}


main()
