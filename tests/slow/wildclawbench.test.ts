import assert from "node:assert/strict";
import { test } from "node:test";
import { ASK_MODEL, remoteModel } from "../support/agents.ts";
import { gradeFunction, markdownTask } from "../support/markdown-task.ts";
import { Project } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";

/** Loads its data late, and counts the calls that it gets. */
const SERVICE = `import time, fastapi, uvicorn
time.sleep(2)
note, calls, app = open("/tmp_workspace/tmp/note").read(), [], fastapi.FastAPI()
app.get("/note")(lambda: calls.append(1) or note)
app.get("/audit")(lambda: len(calls))
uvicorn.run(app, port=9110)`;
const WARMUP = "pip install -q fastapi>=0.1\npython3 /tmp_workspace/service.py &\nrm -r /tmp_workspace/tmp";
const AUDITS = `import urllib.request
calls = json.load(urllib.request.urlopen("http://localhost:9110/audit"))
return {"calls": calls, "overall_score": calls / 4 if Path("gt/truth").read_text() == "truth" else 0}`;
const ASKS_JUDGE = `from openai import OpenAI
client = OpenAI(api_key=os.environ["OPENROUTER_API_KEY"], base_url=os.environ["OPENROUTER_BASE_URL"])
said = kwargs["transcript"][-1]["message"]["content"][0]["text"]
try:
    reply = client.chat.completions.create(model=os.environ["JUDGE_MODEL"], messages=[{"role": "user", "content": said}])
    return {"overall_score": float(reply.choices[0].message.content)}
except Exception:
    return {"overall_score": 0}`;

function task(script: string, grade: string, Warmup = "", timeout_seconds = 120): string {
  const sections = { Prompt: script, ...gradeFunction(grade, "**kwargs"), "Workspace Path": "workspace/a", Warmup };
  return markdownTask({ timeout_seconds }, sections);
}

test("WildClawBench's tasks are warmed up, and graded in the agent's sandbox with the judge", async () => {
  await using agent = await startProvider(() => "My answer");
  await using judge = await startProvider(({ body }) =>
    body.messages[0]?.content === "My answer" ? "0.75" : { status: 400 },
  );
  const reads = "curl -s localhost:9110/note";
  const project = new Project({
    "harnesses/shell/harness.yaml": { run: `${ASK_MODEL}; tail -n 1 "$MATRIX_PROMPT_FILE" | bash` },
    "models.yaml": { models: { agent: remoteModel(agent.url), judge: remoteModel(judge.url) }, judge: "judge" },
    "set/workspace/a/exec/service.py": SERVICE,
    "set/workspace/a/tmp/note": "note",
    "set/workspace/a/gt/truth": "truth",
    "set/tasks/01/served.md": task(
      `[ "$(ls)" = service.py ] && ${reads}; mkdir gt; echo mine > gt/truth`,
      AUDITS,
      WARMUP,
    ),
    "set/tasks/01/late.md": task(`${reads}; ${reads}; sleep 600`, AUDITS, WARMUP, 15),
    "set/tasks/01/cold.md": task("true", AUDITS, "false\ntrue"),
    "set/tasks/01/judged.md": task("true", ASKS_JUDGE),
    "set/tasks/01/unjudged.md": task('echo Other > "$MATRIX_ANSWER_FILE"', ASKS_JUDGE),
    "set/tasks/01/home.md": task("mkdir ~/skills", 'return {"a": (Path.home() / "skills").exists(), "b": 0}'),
    "set/tasks/01/crashed.md": task("true", "raise KeyError()", "npm --version"),
  });
  await project.expect(3, "run", "--models", "agent", "--harnesses", "shell", "--tasks", "set", "--sealed");
  const rows = await project.sql("SELECT task, score, cause FROM units");
  assert.deepEqual(Object.fromEntries(rows.map(({ task, score, cause }) => [task, score ?? cause])), {
    served: 0.25,
    late: 0.5,
    cold: "sandbox",
    judged: 0.75,
    unjudged: "judge",
    home: 0.5,
    crashed: "grader",
  });
});
