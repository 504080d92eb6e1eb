import assert from "node:assert/strict";
import { globSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import * as fc from "fast-check";
import { loadCatalog, loadTasks } from "../../src/catalog/project.ts";
import { taskDigest } from "../../src/plan/fingerprint.ts";
import { type Files, Project } from "../support/project.ts";
import { repository } from "../support/repository.ts";

process.env.XDG_CACHE_HOME = new Project().path;

const under = (folder: string, files: Files): Files =>
  Object.fromEntries(Object.entries(files).map(([path, content]) => [`${folder}/${path}`, content]));

const harborTask = (folder: string, instruction = "Write done to /app/out.") =>
  under(folder, {
    "task.toml": 'metadata.level = "easy"\nenvironment.allow_internet = false',
    "instruction.md": instruction,
    "environment/Dockerfile": "ARG MATRIX_BASE_IMAGE\nFROM $MATRIX_BASE_IMAGE\nWORKDIR /app",
    "solution/solve.sh": "echo done > out",
    "tests/test.sh": "grep -c done /app/out > /logs/verifier/reward.txt",
  });

const MESSY: Files = {
  ...harborTask("set/with a space"),
  ...harborTask("set/templates/render"),
  ...harborTask("set/kit/template", "State the task here."),
  ...harborTask("set/kit/templates/unit", "{instruction}"),
  ...harborTask("set/old/twin"),
  ...harborTask("set/new/twin"),
  ...harborTask("set/odd, name"),
  ...harborTask("set/unfilled"),
  "set/unfilled/task.toml": "[agent]\ntimeout_sec = {timeout}",
  "set/adapter/task.yaml": "instruction: |\n{text}\nname: {name}",
  "set/_template/task.yaml": "prompt: {{ prompt }}",
  "set/stray/solution/solve.sh": "true",
};

test("what is no task in a set from elsewhere is left out by name, whatever the filter", async () => {
  const { path } = new Project(MESSY);
  const { tasks, refused } = await loadCatalog(path, { tasks: ["set"], harnesses: ["idle"], where: ["level=easy"] });
  assert.deepEqual(
    tasks.map(({ id }) => id),
    ["render", "with a space"],
  );
  const reasons = {
    _template: /is an unfilled template/,
    adapter: /^task\.yaml:\d+:\d+: /,
    "kit/template": /is a template/,
    "kit/templates/unit": /is a template/,
    "new/twin": /old\/twin has the same name/,
    "odd, name": /rename its folder/,
    "old/twin": /new\/twin has the same name/,
    stray: /has no task.yaml/,
    unfilled: /^task\.toml:2:\d+: /,
  };
  assert.deepEqual(refused.map(({ id }) => id).sort(), Object.keys(reasons));
  for (const { id, refusal = "" } of refused) assert.match(refusal, reasons[id as keyof typeof reasons]);

  const [named] = await loadTasks(path, ["set/kit/template"]);
  assert.deepEqual([named?.id, named?.refusal], ["template", undefined]);
  const twoSets = await loadTasks(path, ["set", join(new Project(MESSY).path, "set/kit"), "set/kit"]);
  assert.equal(new Set(twoSets.map(({ id }) => id)).size, twoSets.length);
});

test("a user's own broken task stops the command", async () => {
  const { path } = new Project({
    ...harborTask("tasks/good"),
    ...harborTask("tasks/bad"),
    "tasks/bad/task.toml": "[",
    ...harborTask("evals/good"),
    "evals/bad/task.yaml": "prompt: Go.\ntimout: 5",
    ...MESSY,
  });
  await assert.rejects(loadTasks(path), /tasks\/bad\/task.toml:1/);
  await assert.rejects(loadTasks(path, ["evals"]), /timout: unknown key/);
  await assert.rejects(loadTasks(path, ["set/with a space", "set/unfilled"]), /unfilled\/task.toml:2/);
});

test("a set at a git address runs, and is resumed and regraded from what the run recorded", async () => {
  const { path, commit } = repository({ ...MESSY, ...harborTask("elsewhere/other") });
  const address = `file://${path}#${commit}:set`;
  const project = new Project();
  project.env.XDG_CACHE_HOME = new Project().path;
  const first = ["--tasks", address, "--harnesses", "oracle", "--name", "far"];
  const { stderr } = await project.expect(0, "run", ...first, "--where", "task=with a space");
  assert.ok(stderr.includes(`${address}//stray: the task "stray" is left out`), stderr);
  assert.doesNotMatch(stderr, /Warning/);
  assert.deepEqual(await project.sql("SELECT task, score, source FROM units JOIN tasks USING (run, task)"), [
    { task: "with a space", score: 1, source: `${address}//with a space/task.toml` },
  ]);

  // First with no cache, and then with no repository.
  rmSync(project.env.XDG_CACHE_HOME, { recursive: true });
  await project.expect(0, "regrade", "far");
  rmSync(path, { recursive: true });
  await project.expect(0, "run", "--name", "far");
  assert.deepEqual(await project.sql("SELECT count(*) AS attempts FROM attempts"), [{ attempts: 1 }]);
  await project.expect(0, "site", "--out", "site");
  assert.ok(textUnder(join(project.path, "site")).includes("with a space"));
});

test("a task from git is the task of a clone, or is left out if the commit only points to its files", async () => {
  const files = {
    ...harborTask("set/whole"),
    "set/whole/environment/.env": "A=1",
    "set/whole/environment/node_modules/a.js": "",
    ...harborTask("set/large"),
    "set/large/environment/data.csv": "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n",
    ...harborTask("set/nested"),
  };
  const { path, commit } = repository(files, (git) => {
    const stage = (entry: string) => git("update-index", "--add", "--cacheinfo", entry);
    stage(`160000,${"a".repeat(40)},set/nested/environment/library`);
    stage(`120000,${git("hash-object", "-w", "set/whole/environment/.env")},set/whole/environment/link`);
    git("update-index", "--chmod=+x", "set/whole/solution/solve.sh");
    git("checkout-index", "--all", "--force");
  });
  const [large, nested, whole] = await loadTasks(".", [`${path}#${commit}`]);
  assert.match(large?.refusal ?? "", /large\/environment\/data.csv is a submodule or in Git LFS/);
  assert.match(nested?.refusal ?? "", /nested\/environment\/library is a submodule/);
  const alike = await loadTasks(".", [`${path}#${commit}:set/whole/`]);
  const cloned = await loadTasks(".", [join(path, "set/whole")]);
  const named = [whole ?? assert.fail(), ...alike, ...cloned].map((task) => `${task.id} ${taskDigest(task)}`);
  assert.deepEqual(named, Array(3).fill(named[0]));

  await assert.rejects(loadTasks(".", [`file://${path}#main`]), /commit: expected all 40 digits/);
  await assert.rejects(loadTasks(".", [`${path}#${commit}:none`]), /no files in "none\/"/);
  await assert.rejects(loadTasks(".", [`${path}#${commit}:../up`]), /subfolder: must stay inside/);
  await assert.rejects(loadTasks(".", [`${path}#${"b".repeat(40)}`]), /git fetch failed/);
});

test("an address with a secret is refused, and the secret is neither printed nor stored", async () => {
  const project = new Project(harborTask("tasks/one"));
  const pin = `#${"a".repeat(40)}`;
  const forms = fc.constantFrom(
    (secret: string) => `http://me:${secret}@127.0.0.1:1/set.git`,
    (secret: string) => `HTTPS://${secret}@127.0.0.1:1/set`,
    (secret: string) => `http://127.0.0.1:1/set.git?token=${secret}`,
    (secret: string) => `one,http://me:${secret}@127.0.0.1:1/set`,
    (secret: string) => `ssh://me:${secret}@127.0.0.1:1/set.git`,
  );
  const secrets = fc.stringMatching(/^[a-z,/#:@%]{0,4}hush[a-z,/#:@%]{0,4}$/);
  const property = fc.asyncProperty(forms, secrets, fc.constantFrom("", pin, `${pin}:set`), (form, secret, end) =>
    assert.rejects(
      loadTasks(project.path, [form(secret) + end]),
      ({ message }) => message.includes("write a repository as") && !message.includes("hush"),
    ),
  );
  await fc.assert(property, { seed: 14, numRuns: 300 });

  const { stdout, stderr } = await project.expect(2, "run", "--tasks", `http://me:hush@127.0.0.1:1/set${pin}`);
  assert.match(stderr, /credential helper/);
  assert.doesNotMatch(stdout + stderr + textUnder(project.path), /hush/);
});

function textUnder(folder: string): string {
  const files = globSync(join(folder, "**")).filter((path) => statSync(path).isFile());
  return files.map((path) => readFileSync(path, "latin1")).join("\n");
}
