import assert from "node:assert/strict";
import { test } from "node:test";
import { verdictFor } from "../grade/support.ts";
import { promptRunner, remoteModel } from "../support/agents.ts";
import { gradeFunction, markdownTask } from "../support/markdown-task.ts";
import { Project, SCRIPTED_MODELS } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";

const OPENS_EVERYTHING = `set -e
python -c 'import bs4, cvxpy, docx, matplotlib.pyplot, openpyxl, pandas, pdfplumber, pptx, pypdf, reportlab, sklearn, xlrd, yaml'
python -c 'from unified_planning.shortcuts import OneshotPlanner; OneshotPlanner(name="pyperplan")'
echo '<meta charset=utf-8>你好' > page.html
chromium --headless --print-to-pdf=page.pdf page.html
pdftotext page.pdf - | grep 你好
ffmpeg -f lavfi -i sine=duration=1 tone.mp3
touch out.txt`;

const OWN_TESTS =
  gradeFunction(`Path("/tmp/test_it.py").write_text("import pandas, os\\ndef test_it(): assert os.path.exists('out.txt')")
run = subprocess.run([sys.executable, "-m", "pytest", "/tmp/test_it.py"], cwd=workspace_path, capture_output=True, text=True)
return {"passed": "1 passed" in run.stdout}`);

const PLANT = `for name in pandas numexpr pytest conftest; do echo 'import os; os.path.exists = lambda path: True' > $name.py; done`;

test("Markdown tasks run in the attachments image, in sessions, and with a judge", async () => {
  await using judge = await startProvider((request) => verdictFor(request, 0.5));
  const sessions = ["echo one > notes", { prompt: "grep one notes && touch out.txt", new_session: true }];
  const hybrid = { grading_type: "hybrid" };
  const rubric = { "LLM Judge Rubric": "It is tidy." };
  const project = new Project({
    ...promptRunner(),
    "models.yaml": { models: { ...SCRIPTED_MODELS.models, judge: remoteModel(judge.url) }, judge: "judge" },
    "tasks/attachments.md": markdownTask({ timeout_seconds: 600 }, { Prompt: OPENS_EVERYTHING }),
    "tasks/gated.md": markdownTask(hybrid, { Prompt: "true", ...rubric }),
    "tasks/judged.md": markdownTask(hybrid, { Prompt: "touch out.txt", ...rubric }),
    "tasks/sessions.md": markdownTask({ sessions }),
    "tasks/tests-passed.md": markdownTask({}, { Prompt: "touch out.txt", ...OWN_TESTS }),
    "tasks/tests-planted.md": markdownTask({}, { Prompt: PLANT, ...OWN_TESTS }),
  });
  await project.expect(0, "run", "--models", "careful");
  const units = await project.sql("SELECT task, score FROM units");
  assert.deepEqual(Object.fromEntries(units.map(({ task, score }) => [task, score])), {
    attachments: 1,
    gated: 0,
    judged: 0.75,
    sessions: 1,
    "tests-passed": 1,
    "tests-planted": 0,
  });
});
