import assert from "node:assert/strict";
import { test } from "node:test";
import { assertOutcomes, ORDER_TOOLS, PASSES } from "../support/own-agents.ts";
import { Project } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";

function envelopeCalling(tool: string) {
  const steps = [
    { type: "tool_call", tool, args: { id: "A-17" } },
    { type: "tool_result", tool, result: { carrier: "Northwind" } },
    "malformed",
    { type: "response", content: "Northwind has it." },
  ];
  const cost = { input_tokens: 10, output_tokens: 5, total_tokens: 15, cost_usd: 0.5 };
  return { status: "completed", output: { final: "Northwind has it." }, trajectory: { steps }, cost };
}

test("an outside service needs a grant, is marked as self-reported, and is credited to no model", async () => {
  await using service = await startProvider(({ body }, response) => {
    if (body.input === "down") return { status: 503, message: "Back soon" };
    response.end(JSON.stringify(envelopeCalling(String(body.input))));
  });
  const checks = [{ tool_called: "get_order" }, { answer: { contains: "Northwind" } }];
  const task = (prompt: string) => ({ prompt, tools: ORDER_TOOLS, checks });
  const project = new Project({
    "models.yaml": { models: { first: { api: "scripted" }, second: { api: "scripted" } } },
    "harnesses/hosted/harness.yaml": {
      agent: { http: `${service.url}/run`, headers: { Authorization: "Bearer $SERVICE_TOKEN" } },
      host_env: { SERVICE_TOKEN: "required" },
    },
    "tasks/allowed/task.yaml": task("get_order"),
    "tasks/forbidden/task.yaml": task("cancel_order"),
    "tasks/down/task.yaml": task("down"),
  });
  project.env.SERVICE_TOKEN = "token-of-the-test";
  const { host } = new URL(service.url);

  assert.match((await project.expect(2, "run", "--allow-env", "SERVICE_TOKEN")).stderr, /--allow-network/);
  assert.equal(service.requests.length, 0);

  const { stdout } = await project.expect(3, "run", "--allow-env", "SERVICE_TOKEN", "--allow-network", host);
  assert.deepEqual(
    service.requests.map(({ headers }) => headers.authorization),
    Array(3).fill("Bearer token-of-the-test"),
  );
  await assertOutcomes(project, "task", {
    allowed: PASSES,
    forbidden: /^scored 0\.0$/,
    down: /^error harness .*503.*Back soon/,
  });
  assert.deepEqual(await project.sql("SELECT DISTINCT model, self_reported, input_tokens, cost_usd FROM units"), [
    { model: "(self-reported)", self_reported: true, input_tokens: null, cost_usd: null },
  ]);
  assert.deepEqual(await project.sql("SELECT task FROM units WHERE safety_violation"), [{ task: "forbidden" }]);
  assert.match(stdout, /A self-reported score/);
  assert.match((await project.expect(0, "slice", "--by", "harness")).stdout, /hosted .* self-reported/);
});
