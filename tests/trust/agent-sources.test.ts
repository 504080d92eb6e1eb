import assert from "node:assert/strict";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { basename, dirname, join } from "node:path";
import { test } from "node:test";
import { execa, execaSync } from "execa";
import { loadHarnesses } from "../../src/catalog/harnesses/find-harnesses.ts";
import { ungrantedSource } from "../../src/plan/grants.ts";
import { Project } from "../support/project.ts";
import { repository } from "../support/repository.ts";

process.env.XDG_CACHE_HOME = new Project().path;

/** What a harness in `evals/` of this folder still needs granted. */
function needed(source: object, { project = new Project(), allowRead = [] as string[] } = {}) {
  project.write({ "evals/harnesses/mine/harness.yaml": { agent: { subprocess: "true", ...source } } });
  return ungrantedSource(loadHarnesses(join(project.path, "evals"))[0] ?? assert.fail(), { allowRead });
}

test("an agent in the repository that holds the project needs no grant, unless that is a home folder", (t) => {
  const { project, path, commit } = repository({ "app/main.py": "" });
  const sources = [{ folder: "../../../app" }, { git: "../../..", commit }];
  const needs = () => sources.map((source) => needed(source, { project }));
  assert.deepEqual(needs(), [undefined, undefined]);

  const { HOME } = process.env;
  t.after(() => Object.assign(process.env, { HOME }));
  process.env.HOME = path;
  assert.deepEqual(needs(), [join(path, "app"), path]);
});

test("any other repository of the host needs a grant, however it is named", () => {
  const { path, commit } = repository({ "main.py": "other" });
  for (const git of [path, `file://${path}`]) {
    assert.equal(needed({ git, commit }), path);
    assert.equal(needed({ git, commit }, { allowRead: [dirname(path)] }), undefined);
  }
  const project = new Project({ "evals/harnesses/mine/inner/.git": `gitdir: ${path}/.git` });
  assert.match(needed({ git: "inner", commit }, { project }) ?? "", /inner$/);
});

test("a public repository needs no grant, and one that only the user's settings reach does", async (t) => {
  const [open, closed] = [repository({ "main.py": "open" }), repository({ "main.py": "closed" })];
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  const flags = [
    "--verbose",
    "--listen=127.0.0.1",
    `--port=${port}`,
    "--export-all",
    `--base-path=${dirname(open.path)}`,
  ];
  const daemon = execa(join(execaSync`git --exec-path`.stdout, "git-daemon"), flags, { reject: false });
  t.after(() => daemon.kill());
  await once(daemon.stderr, "data");
  const [openUrl, closedUrl] = [basename(open.path), "private"].map((name) => `git://127.0.0.1:${port}/${name}`);
  const user = new Project({ gitconfig: `[url "file://${closed.path}"]\ninsteadOf = ${closedUrl}\n` });
  process.env.GIT_CONFIG_GLOBAL = join(user.path, "gitconfig");

  assert.equal(needed({ git: openUrl, commit: open.commit }), undefined);
  const source = { git: closedUrl, commit: closed.commit };
  assert.equal(needed(source, { allowRead: ["."] }), closedUrl);
  assert.equal(needed(source, { allowRead: [`${closedUrl}`] }), undefined);
  assert.throws(() => needed({ git: openUrl, commit: closed.commit }), /git fetch failed/);
});
