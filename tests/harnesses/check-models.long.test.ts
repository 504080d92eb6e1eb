import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { remoteModel } from "../support/agents.ts";
import { Project } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";

test("`harness check --models` says which pairs work, why the others do not, and what each cost", async () => {
  await using provider = await startProvider(({ body: { model, messages } }) => {
    const usage = { input: 1000, output: 0 };
    const last = messages.at(-1);
    const run = (command: string) => ({ toolCalls: [{ name: "shell", arguments: { command } }], usage });
    if (model === "misspelt") return { status: 404, message: "No such model" };
    if (model === "talker") return { text: "I would run it.", usage };
    if (model === "looper" || last?.role !== "tool") return run("bash first.sh");
    const [next] = /bash \S+/.exec(`${last.content}`) ?? [];
    return next ? run(next) : { text: `${last.content}`, usage };
  });
  const entry = (model: string) => [model, remoteModel(provider.url, { model, price: { input: 1, output: 0 } })];
  const models = Object.fromEntries(["able", "looper", "misspelt", "talker"].map(entry));
  const keyless = remoteModel(provider.url, { api_key_env: "UNSET_KEY" });
  const project = new Project({ "models.yaml": { models: { ...models, keyless } } });
  const check = (exitCode: number, names: string) =>
    project.expect(exitCode, "harness", "check", "minimal", "--models", names, "--format", "json");

  assert.match((await check(2, "able,keyless")).stderr, /UNSET_KEY is not set/);
  assert.equal(provider.requests.length, 0);

  const { stdout, stderr } = await check(1, Object.keys(models).join());
  assert.partialDeepStrictEqual(JSON.parse(stdout), [
    { model: "able", harness: "minimal", works: true, solved: true, steps: 3, cost_usd: 0.003, dropped: "" },
    { model: "looper", works: true, solved: false, steps: 6, input_tokens: 6000, cost_usd: 0.006 },
    { model: "misspelt", works: false, steps: 0 },
    { model: "talker", works: false, steps: 1, tool_calls: 0 },
  ]);
  assert.match(stderr, /misspelt × minimal: .*No such model\. Check `model` and `base_url`/);
  assert.match(stderr, /talker × minimal: The model called no tool\..*I would run it/);
  assert.ok(!existsSync(join(project.path, "results")));
});
