import assert from "node:assert/strict";
import { globSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ASK_MODEL, FINISH, PROMPT_RUNNER_PER_MODEL, promptRunner, remoteModel, tasks } from "../support/agents.ts";
import { until } from "../support/containers.ts";
import { Project } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";

const FILES = {
  ...PROMPT_RUNNER_PER_MODEL,
  "models.yaml": { models: { one: { api: "scripted" }, two: { api: "scripted" } } },
  ...tasks({
    a: { prompt: FINISH, tags: { kind: "easy" } },
    b: { prompt: FINISH, tags: { kind: "hard" } },
    c: { prompt: "true", tags: { kind: "hard" } },
  }),
};

const standing = (project: Project) => project.sql("select status, count(*) as n from units group by all order by 1");

async function outcome(project: Project) {
  const [units, slices] = await Promise.all([
    project.sql("select run, unit, model, harness, task, repeat, status, score from units order by unit"),
    project.expect(0, "slice", "--by", "model,kind", "--format", "json"),
  ]);
  return { units, slices: slices.stdout };
}

/** The site's data, but for the time of its build. */
async function siteOf(project: Project): Promise<string[]> {
  await project.expect(0, "site", "--out", "site");
  const cwd = join(project.path, "site", "matrix-site");
  return globSync(["index.js", "*/*.js"], { cwd })
    .sort()
    .map((name) => `${name} ${readFileSync(join(cwd, name), "utf8").replace(/"builtAt":"[^"]*"/, "")}`);
}

test("shards that are imported in any order, and twice, give one run's results, and a missing one is pending", async () => {
  const [whole, first, second, forwards, backwards] = Array.from({ length: 5 }, () => new Project(FILES));
  await Promise.all([
    whole.expect(0, "run"),
    first.expect(0, "run", "--shard", "1/2"),
    second.expect(0, "run", "--shard", "2/2", "--models", "two,one", "--tasks", "c,b,a"),
  ]);
  assert.match((await first.expect(0, "run")).stderr, /6 units, 3 in shard 1\/2, 0 to run now/);

  await forwards.expect(0, "import", first.path);
  assert.deepEqual(await standing(forwards), [
    { status: "pending", n: 3 },
    { status: "scored", n: 3 },
  ]);
  assert.match((await forwards.expect(0, "run", "--dry-run")).stderr, /6 units, 3 to run now/);

  await Promise.all([
    forwards.expect(0, "import", second.path, first.path),
    backwards.expect(0, "import", second.path, first.path, second.path),
  ]);
  const [expected, ...joined] = await Promise.all([whole, forwards, backwards].map(outcome));
  assert.deepEqual(joined, [expected, expected]);
  const [site, otherSite] = await Promise.all([forwards, backwards].map(siteOf));
  assert.ok(site.length > 1);
  assert.deepEqual(site, otherSite);

  const refusal = async (...flags: string[]) => (await first.expect(2, "run", ...flags)).stderr;
  assert.match(await refusal("--shard", "1/3"), /was split in 2, not 3/);
  assert.match(await refusal("--repeats", "2"), /has other units than when it was split/);
  assert.match(await refusal("--until-decided"), /a shard sees too little/);
  rmSync(join(first.path, "results", "runs", String(expected.units[0].run), "shards"), { recursive: true });
  assert.match((await first.expect(0, "run", "--shard", "1/3", "--dry-run")).stderr, /2 in shard 1\/3/);
});

test("shards share a folder at the same time, and each keeps to its part of the cost limit", async () => {
  const release = Promise.withResolvers<void>();
  await using provider = await startProvider(async ({ index }) => {
    if (index === 0) await release.promise;
    return { text: "Done.", usage: { input: 1_000_000, output: 0 } };
  });
  const project = new Project({
    ...promptRunner("openai-chat"),
    "models.yaml": { models: { dear: remoteModel(provider.url, { price: { input: 1, output: 0 } }) } },
    ...tasks({ a: `${ASK_MODEL}; ${FINISH}` }),
  });
  const flags = ["run", "--name", "r", "--repeats", "4", "--concurrency", "1", "--max-cost", "3"];
  const first = project.expect(3, ...flags, "--shard", "1/2");
  await until(() => provider.requests.length > 0);
  await project.expect(3, ...flags, "--shard", "2/2");
  assert.match((await project.expect(2, "run", "--name", "r")).stderr, /Shard 1\/2 of the run "r" is already going on/);
  release.resolve();
  assert.match((await first).stderr, /0 units in error, 1 pending\. To resume: .* --shard 1\/2/);
  assert.equal(provider.requests.length, 2);

  assert.match((await project.expect(0, "run", "--name", "r")).stderr, /4 in shard 1\/2 and 2\/2, 2 to run now/);
  assert.deepEqual(await standing(project), [{ status: "scored", n: 4 }]);
});
