import assert from "node:assert/strict";
import { before, test } from "node:test";
import { Project, type Row } from "../support/project.ts";

/** Speaks the protocol by hand, so that the driver's library is not on both sides. */
const AGENT = `
import json, os, sys, time
def send(**message): print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
def receive(): return json.loads(sys.stdin.readline())
def update(kind, **fields): send(method="session/update", params={"sessionId": "s", "update": {"sessionUpdate": kind, **fields}})
def say(text, kind="agent_message_chunk"): update(kind, content={"type": "text", "text": text})

send(id=receive()["id"], result={"protocolVersion": 1})
session = receive()
send(id=session["id"], result={"sessionId": "s"})
turn = receive()
prompt = turn["params"]["prompt"][0]["text"]
if prompt == "crash": sys.exit("out of luck")
if prompt == "fail":
    send(id=turn["id"], error={"code": -32603, "message": "Internal error", "data": {"details": "no model"}})
    time.sleep(600)

say("Let me look.")
update("tool_call", toolCallId="t", title="Look")
options = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("reject_once", "allow_always", "allow_once")]
send(id="p", method="session/request_permission", params={"sessionId": "s", "toolCall": {"toolCallId": "t"}, "options": options})
choice = receive()["result"]["outcome"]["optionId"]
say("Hmm.", "agent_thought_chunk")
for word in (prompt, choice, session["params"]["cwd"] == os.getcwd(), os.environ["NODE_OPTIONS"]): say(f"{word};")
send(id=turn["id"], result={"stopReason": "end_turn"})
time.sleep(600)
`;

const task = (prompt: string) => ({
  prompt,
  timeout: 60,
  env: { NODE_OPTIONS: "--require=missing" },
  checks: [{ answer: { contains: prompt } }],
});

const project = new Project({
  "harnesses/agent/harness.yaml": { api: "none", acp: true, run: 'exec python3 "$MATRIX_HARNESS_DIR/agent.py"' },
  "harnesses/agent/agent.py": AGENT,
  "tasks/work/task.yaml": task("héllo"),
  "tasks/crash/task.yaml": task("crash"),
  "tasks/fail/task.yaml": task("fail"),
});

let attempts: Record<string, Row>;
before(async () => {
  await project.matrix("run");
  const rows = await project.sql("SELECT task, answer, exit_code, stop, stop_message, fault_message FROM attempts");
  attempts = Object.fromEntries(rows.map((row) => [row.task, row]));
});

test("an ACP agent gets the prompt, the workspace, the task's variables and approval, and its last words are the answer", () => {
  assert.equal(attempts.work.answer, "héllo;allow_once;True;--require=missing;");
  assert.equal(attempts.work.exit_code, 0);
});

test("an ACP agent that dies or reports an error ends its unit without waiting for the time limit", () => {
  assert.equal(attempts.crash.exit_code, 1);
  assert.equal(attempts.fail.exit_code, 1);
});
