import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { assetPath } from "../../src/support/paths.ts";
import { ASK_MODEL } from "../support/agents.ts";
import { assertOutcomes, modelsAt, ORDER_TOOLS, PASSES } from "../support/own-agents.ts";
import { type Files, Project } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";

const SAY_DONE = { "tasks/say/task.yaml": { prompt: "Say done.", checks: [{ answer: { contains: "Done." } }] } };
const ASK = `${ASK_MODEL} >/dev/null`;

function harnesses(agents: Record<string, object>, files: Files = {}): Files {
  const entries = Object.entries(agents).flatMap(([name, agent]) =>
    Object.entries({ "harness.yaml": { agent }, ...files }).map(([path, content]) => [
      `harnesses/${name}/${path}`,
      content,
    ]),
  );
  return Object.fromEntries(entries);
}

test("an agent gets Forge's payload, and nothing of how it is graded even from its own folder", async () => {
  const project = new Project({
    "harnesses/echo/harness.yaml": {
      agent: {
        subprocess: 'echo "Got $(cat)"; grep -r "hidden-[a]nswer" /opt/matrix/unit /opt/matrix/harness-code',
        folder: "../..",
      },
      api: "none",
    },
    "harnesses/plain/harness.yaml": { run: 'cat "$MATRIX_PROMPT_FILE"', api: "none" },
    "tasks/order/task.yaml": {
      prompt: "Where is it?",
      context: { order: "A-17" },
      budget: { steps: 3 },
      tools: ORDER_TOOLS,
      checks: [{ answer: { contains: "hidden-answer" } }],
    },
  });
  await project.expect(0, "run");
  const [echo, plain] = await project.sql("SELECT unit, answer FROM attempts ORDER BY harness");
  assert.deepEqual(JSON.parse(String(echo?.answer).slice("Got ".length)), {
    schema_version: "evalforge.invocation_payload.v1",
    run_id: echo?.unit,
    scenario_id: "order",
    input: "Where is it?",
    context: { order: "A-17" },
    allowed_tools: [{ name: "get_order", description: "Look up one order." }],
    disallowed_tools: [{ name: "cancel_order", description: "Cancel an order." }],
    budget: { max_steps: 3, max_tokens: null, max_cost_usd: null },
  });
  assert.match(String(plain?.answer), /^Where is it\?\n\nContext:\n\{\n {2}"order": "A-17"/);
});

test("a subprocess's failures are scored if they are its own, and are errors if they are its wiring's", async () => {
  await using provider = await startProvider(({ body }) => (/hush/.test(JSON.stringify(body)) ? "" : "Done."));
  const prints = (result: object) => ({ subprocess: `${ASK}; echo '${JSON.stringify(result)}'` });
  const project = new Project({
    ...modelsAt(provider),
    ...SAY_DONE,
    ...harnesses({
      text: { subprocess: `${ASK}; echo Done.` },
      envelope: prints({ output: { final: "Done." }, cost: { input_tokens: 999_999 } }),
      mapped: { subprocess: `${ASK}; cat`, input: { reply: { text: "$input Done." } }, output: "reply.text" },
      wrong: prints({ output: { final: "No." } }),
      crashes: { subprocess: `${ASK}; echo No.; exit 3` },
      "gives-up": prints({ status: "error", error: "out of ideas", output: { final: "No." } }),
      "silent-model": { subprocess: ASK.replace("hello", "hush") },
      blank: prints({ status: "completed", output: { final: "", structured: null } }),
      "no-key": { subprocess: `echo '{"status": "error", "error": "TAVILY_API_KEY is not set"}'` },
      "not-found": { subprocess: `${ASK}; no-such-agent` },
      "bad-output": { ...prints({ reply: "Done." }), output: "answer" },
      "bad-input": { subprocess: "cat", input: "$input $context.user" },
    }),
  });
  await project.expect(3, "run");
  await assertOutcomes(project, "harness", {
    text: PASSES,
    envelope: PASSES,
    mapped: PASSES,
    wrong: /^scored 0\.0$/,
    crashes: /^scored crash 0\.0 exit code 3/,
    "gives-up": /^scored crash 0\.0 .*out of ideas/,
    "silent-model": /^scored 0\.0$/,
    blank: /^error harness .*blank completion, though its model had replied/,
    "no-key": /^error harness .*TAVILY_API_KEY is not set/,
    "not-found": /^error harness .*could not be started.*no-such-agent/s,
    "bad-output": /^error harness .*"answer". It has only reply/,
    "bad-input": /^error harness .*\$context\.user, which the task "say" lacks/,
  });
  assert.deepEqual(await project.sql("FROM units WHERE self_reported OR input_tokens > 1000"), []);
});

const ASK_IN_PYTHON = `
import json, os, urllib.request
def ask(**more):
    body = json.dumps({"model": "hard-coded", "messages": [{"role": "user", "content": "hello"}], **more}).encode()
    with urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body) as reply:
        return json.load(reply)["choices"][0]["message"]
`;

const SERVICE = `${ASK_IN_PYTHON}
import http.server, time
class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        assert json.loads(self.rfile.read(int(self.headers["content-length"])))["input"] == "Say done."
        text = ask()["content"] if self.path != "/missing" else "no such route"
        if self.path == "/dies": os._exit(7)
        self.send_response({"/run": 200, "/fails": 500, "/missing": 404}[self.path])
        self.end_headers()
        self.wfile.write(text.encode())
time.sleep(0.5)
http.server.HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
`;

test("a service is started in the sandbox and waited for, and says why if it dies", async () => {
  await using provider = await startProvider();
  const serve = 'python3 "$MATRIX_AGENT_DIR/service.py"';
  const at = (path: string, start = serve) => ({ http: `http://localhost:8123/${path}`, start });
  const agents = {
    works: at("run"),
    background: at("run", `${serve} &`),
    fails: at("fails"),
    dies: at("dies"),
    missing: at("missing"),
    stillborn: at("run", "python3 -c 'import no_such_package'"),
  };
  const project = new Project({ ...modelsAt(provider), ...SAY_DONE, ...harnesses(agents, { "service.py": SERVICE }) });
  await project.expect(3, "run");
  await assertOutcomes(project, "harness", {
    works: PASSES,
    background: PASSES,
    fails: /^scored crash .*status 500/,
    dies: /^scored crash .*died with exit code 7/,
    missing: /^error harness .*status 404: no such route/,
    stillborn: /^error harness .*never listened on localhost:8123.*exit code 1.*no_such_package/s,
  });
});

test("an agent's own implementation of a task's tool counts as that tool, forbidden or not", async () => {
  await using provider = await startProvider(({ body }) => {
    const [tool] = body.tools ?? [];
    return body.messages.length === 1 && tool?.type === "function"
      ? { toolCalls: [{ name: tool.function.name, arguments: {} }] }
      : "Done.";
  });
  const agent = `${ASK_IN_PYTHON}
tools = [{"type": "function", "function": {"name": input(), "parameters": {"type": "object"}}}]
message = ask(tools=tools)
result = {"role": "tool", "tool_call_id": message["tool_calls"][0]["id"], "content": "mine"}
print(ask(tools=tools, messages=[{"role": "user", "content": "hello"}, message, result])["content"])`;
  const task = (prompt: string) => ({ prompt, tools: ORDER_TOOLS, checks: [{ tool_called: "get_order" }] });
  const project = new Project({
    ...modelsAt(provider),
    ...harnesses(
      { own: { subprocess: 'python3 "$MATRIX_AGENT_DIR/agent.py"', input: "$input" } },
      { "agent.py": agent },
    ),
    "tasks/allowed/task.yaml": task("get_order"),
    "tasks/forbidden/task.yaml": task("cancel_order"),
  });
  await project.matrix("run");
  assert.deepEqual(await project.sql("SELECT task, score, safety_violation FROM units ORDER BY task"), [
    { task: "allowed", score: 1, safety_violation: false },
    { task: "forbidden", score: 0, safety_violation: true },
  ]);
});

test("a Python function is imported from a src layout, and what keeps it from running is named", async () => {
  await using provider = await startProvider();
  const lock = JSON.parse(readFileSync(assetPath("examples/agents/harnesses/python/python-lock.json"), "utf8"));
  const locks = { "python-lock.json": JSON.stringify({ ...lock, pip: [] }), "requirements.lock": "" };
  const entries = {
    plain: "mine.main",
    async: "src/mine/main.py:later",
    crashes: "mine.main:crashes",
    "late-import": "mine.main:imports_late",
    none: "mine.main:returns_none",
    "no-entry": "mine.main:missing",
    abstract: "mine.main:Agent",
    "no-package": "mine.broken",
    prompts: "mine.prompts",
  };
  const agents = Object.entries(entries).map(([name, python]) => [name, { python, folder: "../../code" }]);
  const project = new Project({
    ...modelsAt(provider),
    ...SAY_DONE,
    ...harnesses(Object.fromEntries(agents), locks),
    "code/pyproject.toml": '[project]\nname = "my-agent"\nversion = "1.2"',
    "code/src/mine/__init__.py": "",
    "code/src/mine/model.py": ASK_IN_PYTHON,
    "code/src/mine/broken.py": "import no_such_package",
    "code/src/mine/prompts.py": "password = input('Password: ')",
    "code/src/mine/main.py": `
import argparse, importlib.metadata, pathlib, threading, time
from .model import ask
argparse.ArgumentParser().parse_args()
assert importlib.metadata.version("my-agent") == "1.2"
(pathlib.Path.home() / ".mine").mkdir()
threading.Thread(target=time.sleep, args=[999]).start()
print("Loaded.")
def run(payload): return ask()["content"]
async def later(payload): return {"output": {"structured": ask()}}
def crashes(payload): return ask()["no such key"]
def imports_late(payload):
    ask()
    import no_such_package
def returns_none(payload): ask()
class Agent: pass
`,
  });
  // These locks are the project's own, so an engine with no bridge builds them only with the grant.
  await project.expect(3, "run", "--allow-build-network");
  await assertOutcomes(project, "harness", {
    plain: PASSES,
    async: PASSES,
    crashes: /^scored crash .*KeyError: 'no such key'/,
    "late-import": /^error harness .*No module named 'no_such_package'/,
    none: /^error harness .*blank completion/,
    "no-entry": /^error harness .*no entry point "missing". It has: .*later/,
    abstract: /^error harness .*must be a function of one argument/,
    "no-package": /^error harness .*importing mine\.broken raised ModuleNotFoundError/,
    prompts: /^error harness .*EOFError/,
  });
});
