import assert from "node:assert/strict";
import { hash } from "node:crypto";
import { cpSync, globSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { contentDigestOf } from "../../src/support/content-store.ts";
import { FINISH, promptRunner, remoteModel, tasks } from "../support/agents.ts";
import { Project } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";

const noise = (seed: string, bytes: number) =>
  hash("shake256", seed, { outputLength: bytes, outputEncoding: "base64" });
const [SYSTEM, RESULT, SCREEN] = ["system", "result", "screen"].map((seed) => noise(seed, 60_000));
const OPENING = [
  { role: "system", content: SYSTEM },
  { role: "user", content: [{ type: "image_url", image_url: { url: `data:image/png;base64,${SCREEN}` } }] },
];
const TURN = [
  { role: "assistant", tool_calls: [{ id: "c", type: "function", function: { name: "read", arguments: "{}" } }] },
  { role: "tool", tool_call_id: "c", content: RESULT },
];
const ask = (file: string) => `curl -sSf "$OPENAI_BASE_URL/chat/completions" -d "@$MATRIX_HARNESS_DIR/${file}"`;

test("units keep their prompt, screenshot and tool result once, and a run's folder is whole by itself", async () => {
  await using provider = await startProvider(({ body }) =>
    body.messages.length > 2 ? "Done." : { toolCalls: [{ id: "c", name: "read", arguments: {} }] },
  );
  const files = {
    "models.yaml": { models: { m: remoteModel(provider.url, { images: true }) } },
    ...promptRunner("openai-chat"),
    "harnesses/shell/1.json": JSON.stringify({ messages: OPENING }),
    "harnesses/shell/2.json": JSON.stringify({ messages: [...OPENING, ...TURN] }),
    ...tasks({ t: [ask("1.json"), ask("2.json"), FINISH].join(" && ") }),
  };
  const project = new Project(files);
  await project.expect(0, "run", "--name", "r", "--repeats", "3", "--concurrency", "3");
  assert.deepEqual(provider.requests.at(-1)?.body.messages, [...OPENING, ...TURN]);
  const folder = join(project.path, "results/runs/r");
  const sizes = globSync(`${folder}/{evidence,content}/*`).map((path) => statSync(path).size);
  assert.ok(sizes.reduce((sum, size) => sum + size) < 4 * 60_000);
  assert.ok(readdirSync(join(folder, "content")).includes(contentDigestOf(Buffer.from(SCREEN, "base64"))));

  const other = new Project(files);
  cpSync(folder, join(other.path, "copied/r"), { recursive: true });
  rmSync(join(project.path, "results"), { recursive: true });
  await other.expect(0, "import", "copied/r");
  const [{ unit, result }] = await other.sql("SELECT unit, result FROM tool_calls");
  assert.equal(result, `${RESULT.slice(0, 2000)}… [${RESULT.length - 2000} more characters]`);
  await other.expect(0, "replay", `${unit}`);
  assert.equal(provider.requests.length, 6);

  rmSync(join(other.path, "results/runs/r/content", contentDigestOf(RESULT)));
  assert.match((await other.expect(2, "replay", `${unit}`)).stderr, /content\/[0-9a-f]{64}: is missing/);
});
