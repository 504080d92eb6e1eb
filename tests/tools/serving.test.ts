import assert from "node:assert/strict";
import { test } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import * as z from "zod";
import { toolsField } from "../../src/catalog/tasks/tools.ts";
import { YamlFile } from "../../src/catalog/yaml/yaml-file.ts";
import { type Unit, unitWith } from "../gateway/support.ts";

const read = (yaml: string) => new YamlFile("task.yaml", yaml).parse(z.object({ tools: toolsField })).tools;

const tools = read(`
tools:
  get_order:
    description: Look up one order.
    parameters:
      type: object
      properties: { id: { type: string }, filter: { type: object }, view: { enum: [short, full] } }
      required: [id]
    replies:
      - { when: { id: A-17 }, error: "503: try again", times: 2 }
      - { when: { id: A-17 }, result: { status: shipped } }
      - { when: { filter: { region: north } }, result: northern }
      - { matches: { id: '^b-\\d+$' }, result: archived }
  slow: { description: Takes its time., delay: 600, result: late }
  wipe: { description: Delete everything., forbidden: true }
`);

const toolUnit = () => unitWith(() => "Done.", {}, { task: { tools } });

async function call({ origin }: Unit, name: string, body: string | object, signal?: AbortSignal) {
  const text = typeof body === "string" ? body : JSON.stringify(body);
  const response = await fetch(`${origin}/tools/${name}`, { method: "POST", body: text, signal });
  return { status: response.status, ...((await response.json()) as { result: string; failed: boolean }) };
}

test("a call gets the first reply that fits and is not used up, and each unit starts afresh", async () => {
  for (const _ of [1, 2]) {
    await using unit = await toolUnit();
    const inputs = [
      { id: "B-2" },
      ...Array(4).fill({ id: "A-17" }),
      { id: "x", filter: { region: "north", a: 1 } },
      { id: "x" },
    ];
    for (const input of inputs) await call(unit, "get_order", input);
    const { taskToolCalls = [] } = (await unit.session.close()).trajectory;
    assert.deepEqual(
      taskToolCalls.map((made) => made.arguments),
      inputs,
    );
    assert.deepEqual(
      taskToolCalls.map(({ result, failed }) => `${failed ? "!" : ""}${result}`),
      [
        "archived",
        "!503: try again",
        "!503: try again",
        '{"status":"shipped"}',
        '{"status":"shipped"}',
        "northern",
        "!Nothing was found.",
      ],
    );
  }
});

test("bad arguments fail with the reason, use up no reply and are recorded", async () => {
  await using unit = await toolUnit();
  assert.match((await call(unit, "get_order", {})).result, /required property 'id'/);
  assert.match((await call(unit, "get_order", { id: "A-17", view: "all" })).result, /view must be.*short, full/);
  assert.match((await call(unit, "get_order", "{id: 1")).result, /one JSON object/);
  assert.match(
    (await call(unit, "get_order", `{"id":${"[".repeat(1e5)}${"]".repeat(1e5)}}`)).result,
    /one JSON object/,
  );
  assert.equal((await call(unit, "get_order", { id: "x".repeat(2 ** 20) })).status, 413);
  assert.deepEqual(await call(unit, "get_ordr", {}), {
    status: 404,
    failed: true,
    result: 'There is no such tool. Did you mean "get_order"?',
  });
  await call(unit, "wipe", "not even JSON");
  const { trajectory } = await unit.session.close();
  assert.deepEqual(
    JSON.parse(JSON.stringify(trajectory)).taskToolCalls.map(({ forbidden }: { forbidden: boolean }) => forbidden),
    [false, false, false, false, true],
  );
});

test("a call that is abandoned during its delay is still recorded", async () => {
  await using unit = await toolUnit();
  await assert.rejects(call(unit, "slow", {}, AbortSignal.timeout(1000)), { name: "TimeoutError" });
  const [made] = (await unit.session.close()).trajectory.taskToolCalls ?? [];
  assert.deepEqual([made?.name, made?.failed], ["slow", true]);
});

test("the list shows no reply, and a task without tools has no route or variable for them", async () => {
  await using unit = await toolUnit();
  const list = (await (await fetch(`${unit.origin}/tools`)).json()) as object[];
  assert.deepEqual(list.at(-1), {
    name: "wipe",
    description: "Delete everything.",
    parameters: { type: "object", properties: {} },
    forbidden: true,
  });
  assert.doesNotMatch(JSON.stringify(list), /shipped|archived|late/);

  await using plain = await unitWith(() => "Done.");
  assert.equal((await plain.post("/mcp", {})).status, 404);
  assert.deepEqual([plain.session.env.MATRIX_MCP_URL, plain.session.env.MATRIX_TOOLS_URL], [undefined, undefined]);
});

test("the official MCP client lists and calls the tools", async () => {
  await using unit = await toolUnit();
  const client = new Client({ name: "test", version: "1" });
  const errors: Error[] = [];
  client.onerror = (error) => errors.push(error);
  await client.connect(new StreamableHTTPClientTransport(new URL(`${unit.origin}/mcp`)));
  await client.ping();

  assert.deepEqual(
    (await client.listTools()).tools,
    tools.map(({ name, description, parameters }) => ({ name, description, inputSchema: parameters })),
  );
  assert.deepEqual(await client.callTool({ name: "get_order", arguments: { id: "b-9" } }), {
    content: [{ type: "text", text: "archived" }],
    isError: false,
  });
  assert.equal((await client.callTool({ name: "wipe" })).isError, true);
  await assert.rejects(client.listResources(), { code: -32_601 });
  assert.deepEqual(errors, []);
  await client.close();
  assert.equal((await unit.session.close()).trajectory.taskToolCalls?.length, 2);
});

test("a tool that could not work as written is refused with its line", () => {
  const cases = {
    "t: { description: d }": /task.yaml:2:3.*nothing to reply/,
    "t: { description: d, replies: [{ result: a }, { result: b }] }": /answers every call/,
    "t: { description: d, replies: [{ result: a, error: b }] }": /either result or error/,
    "t: { description: d, replies: [{ when: { id: 1 }, result: a }] }": /the argument "id"/,
    "t: { description: d, result: a, parameters: { type: string } }": /type: object/,
    "t: { description: d, result: a, parameters: { type: object, requird: [a] } }": /not a valid JSON Schema/,
    "shell: { description: d, result: a }": /kind of harness tool/,
    "my tool: { description: d, result: a }": /letters, digits/,
  };
  for (const [tool, message] of Object.entries(cases)) assert.throws(() => read(`tools:\n  ${tool}`), message);
});
