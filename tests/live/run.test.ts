import assert from "node:assert/strict";
import { test } from "node:test";
import { ASK_MODEL, FINISH, promptRunner, tasks } from "../support/agents.ts";
import { containersOf, sandboxesOf, until } from "../support/containers.ts";
import { defaultImageName } from "../support/images.ts";
import { type Files, Project } from "../support/project.ts";

const image = await defaultImageName();
const SERVE = "(python3 -m http.server 8000 >/dev/null 2>&1 &); until curl -s localhost:8000; do sleep 0.1; done";

const rewardIf = (condition: string) =>
  `if { ${condition}; } >&2; then echo 1; else echo 0; fi > "$MATRIX_OUTPUT_DIR/reward.txt"`;
const inspected = (id: string, condition: string, task: object): Files => ({
  [`tasks/${id}/task.yaml`]: { inspect: "live.sh", ...task },
  [`tasks/${id}/grader/live.sh`]: rewardIf(condition),
});

const MCP_SERVER = `import json, sys
count = 0
for line in sys.stdin:
    message = json.loads(line)
    if "id" not in message: continue
    if message["method"] == "initialize":
        result = {"protocolVersion": message["params"]["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": {"name": "counter", "version": "1"}}
    elif message["method"] == "tools/list":
        result = {"tools": [{"name": "add", "description": "Adds to the count.", "inputSchema": {"type": "object"}}]}
    else:
        count += message["params"]["arguments"]["amount"]
        result = {"content": [{"type": "text", "text": str(count)}]}
    print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
`;

test("task.yaml can ask for inspections, users, health checks, side services and MCP servers", async () => {
  const project = new Project({
    ...promptRunner(),
    ...inspected("server-kept", "curl -sf localhost:8000", { prompt: SERVE }),
    ...inspected("server-killed", "curl -sf localhost:8000", {
      prompt: SERVE,
      inspect: { script: "live.sh", keep_processes: false },
    }),
    ...inspected("model-cut-off", `! ${ASK_MODEL} --fail && test ! -s found`, {
      prompt: `${ASK_MODEL} --fail && find /opt /tmp -name live.sh > found || echo no-model > found`,
    }),
    ...inspected(
      "timeout-spares-start",
      "curl -sf localhost:8001 && test -e started && ! grep -aqs 'sleep.98[7]' /proc/*/cmdline",
      {
        prompt: "(setsid sleep 987 &); touch started; sleep 987",
        timeout: 10,
        start: "python3 -m http.server 8001",
        health_check: "curl -sf localhost:8001",
      },
    ),
    ...inspected("users", '[ "$(cat who /setup-by) $(id -u)" = "nobody\nroot 0" ]', {
      prompt: "whoami > who",
      user: "nobody",
      setup: "whoami > /setup-by",
    }),
    ...tasks({
      service: {
        prompt: "curl -sf http://store/greeting > out.txt; test ! -e /srv/greeting || rm out.txt",
        services: {
          store: {
            image,
            env: { WORD: "done" },
            run: "cd /srv; sleep 1; echo $WORD > greeting; python3 -m http.server 80",
            health_check: "curl -sf store",
          },
        },
      },
      "service-crashes": { prompt: FINISH, services: { store: { image, run: "exit 7", health_check: "false" } } },
      unhealthy: { prompt: FINISH, health_check: { run: "false", timeout: 1 } },
      mcp: {
        prompt: `task-tool add '{"amount": 2}'; task-tool add '{"amount": 3}' > out.txt; exit`,
        mcp_servers: { counter: { run: "python3 server.py" } },
        checks: [{ file: "out.txt", equals: 5 }, { tool_called: { tool: "add", times: 2 } }],
      },
    }),
    "tasks/mcp/workspace/server.py": MCP_SERVER,
  });
  await project.expect(3, "run", "--name", "live", "--harnesses", "shell");
  assert.deepEqual(await project.sql("SELECT task, score, cause FROM units ORDER BY task"), [
    { task: "mcp", score: 1, cause: null },
    { task: "model-cut-off", score: 1, cause: null },
    { task: "server-kept", score: 1, cause: null },
    { task: "server-killed", score: 0, cause: null },
    { task: "service", score: 1, cause: null },
    { task: "service-crashes", score: null, cause: "sandbox" },
    { task: "timeout-spares-start", score: 1, cause: "timeout" },
    { task: "unhealthy", score: null, cause: "sandbox" },
    { task: "users", score: 1, cause: null },
  ]);
  assert.deepEqual(await containersOf(project, "live"), []);
});

test("steps share a sandbox, and a scripted model follows them through a harness", async () => {
  const project = new Project({
    "harnesses/echo/harness.yaml": { run: 'cp "$MATRIX_PROMPT_FILE" prompt.txt; echo Noted.', api: "none" },
    "tasks/notes/task.yaml": {
      steps: [
        { name: "write", prompt: "Note the code." },
        { name: "use", prompt: "Add the suffix.", continues: true },
      ],
      checks: [{ file: "code.txt", equals: "4711-b" }, { answer: { contains: "Added" } }],
    },
    "tasks/notes/steps/write/solution/solve.sh": "test -e suffix.txt || printf 4711 > code.txt",
    "tasks/notes/steps/use/workspace/suffix.txt": "-b",
    "tasks/notes/steps/use/solution/solve.sh": "cat suffix.txt >> code.txt; echo Added",
    "quoted/task.yaml": {
      steps: [
        { prompt: "Old." },
        { prompt: "First." },
        { prompt: "Second.", continues: true },
        { prompt: "Third.", continues: true },
      ],
      checks: [
        {
          file: "prompt.txt",
          matches: "message.\\s+User: First.\\s+You: Noted.\\s+User: Second.\\s+You: Noted.\\s+User: Third.",
        },
      ],
    },
  });
  await project.expect(0, "run", "--harnesses", "oracle,minimal,idle");
  await project.expect(0, "run", "--harnesses", "echo", "--tasks", "quoted");
  assert.deepEqual(await project.sql("SELECT harness, score FROM units ORDER BY harness"), [
    { harness: "echo", score: 1 },
    { harness: "idle", score: 0 },
    { harness: "minimal", score: 1 },
    { harness: "oracle", score: 1 },
  ]);
});

test("side services go when the runner is killed", async () => {
  const project = new Project({
    ...promptRunner(),
    ...tasks({ waits: { prompt: "sleep 600", services: { store: { image, run: "sleep 600" } } } }),
  });
  const running = project.matrix("run", "--name", "killed", "--harnesses", "shell");
  const states = async () => (await sandboxesOf(project, "killed")).map(({ State }) => State).join();
  await until(async () => (await states()) === "running,running");
  running.kill("SIGKILL");
  await running;
  await until(async () => (await states()) === "");
});

test("a reward written before the script ran out of time is no verdict", async () => {
  const project = new Project({
    "tasks/slow/task.yaml": { prompt: "Go.", inspect: { script: "live.sh", timeout: 1 } },
    "tasks/slow/grader/live.sh": 'echo 1 > "$MATRIX_OUTPUT_DIR/reward.txt"; sleep 600',
    "tasks/quick/task.yaml": { prompt: "Go.", inspect: { script: "live.sh", timeout: 20 } },
    "tasks/quick/grader/live.sh": 'sleep 600 & echo 1 > "$MATRIX_OUTPUT_DIR/reward.txt"',
  });
  await project.expect(3, "run", "--harnesses", "idle");
  assert.deepEqual(await project.sql("SELECT task, score, cause FROM units ORDER BY task"), [
    { task: "quick", score: 1, cause: null },
    { task: "slow", score: null, cause: "grader" },
  ]);
});
