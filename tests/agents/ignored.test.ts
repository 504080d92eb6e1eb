import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { execaSync } from "execa";
import { loadHarnesses } from "../../src/catalog/harnesses/find-harnesses.ts";
import { harnessDigest } from "../../src/plan/fingerprint.ts";
import { ungrantedSource } from "../../src/plan/grants.ts";
import { prefixRecipe } from "../../src/sandbox/images/prefix-recipes.ts";
import { assetPath } from "../../src/support/paths.ts";
import { type Files, Project } from "../support/project.ts";

const user = new Project({ excludes: "*.global\npackage-lock.json\n" });
user.write({ gitconfig: `[core]\nexcludesFile = ${user.path}/excludes\n[user]\nname = t\nemail = t@example.invalid` });
process.env.GIT_CONFIG_GLOBAL = join(user.path, "gitconfig");

const DEFINITION = "harnesses/mine/harness.yaml";
const empty = (...paths: string[]): Files => Object.fromEntries(paths.map((path) => [path, ""]));
const git = (cwd: string, ...args: string[]) => execaSync("git", args, { cwd });
const harnessOf = ({ path }: Project) => loadHarnesses(path)[0] ?? assert.fail();

function projectWith(files: Files, agent: object = {}): Project {
  return new Project({ [DEFINITION]: { agent: { subprocess: "true", folder: "../../app", ...agent } }, ...files });
}

function repositoryWith(files: Files, agent: object = {}): Project {
  const project = projectWith(files, agent);
  git(project.path, "init");
  return project;
}

/** The agent's files, but for those that hold the rules. */
function copied(project: Project): string[] {
  const files = harnessOf(project).files.filter(({ path, type }) => path.startsWith(".agent/") && type !== "directory");
  return files.map(({ path }) => path.slice(".agent/".length)).filter((path) => !path.endsWith(".gitignore"));
}

test("an agent's folder is copied without what git ignores, by any of its rules", () => {
  const kept = ["a b/é\n[*].txt", "keep.key", "main.py", "new/deep/draft.py", "out/tracked.js", "tracked.key"];
  const ignored = ["a.key", "a.global", "a.local", "new/deep/b.key", "new/token", "out/built.js", "rooted"];
  const project = repositoryWith({
    ".gitignore": "*.key\n/app/rooted\nout/\n",
    "app/.gitignore": "!keep.key\n",
    "app/new/.gitignore": "token\n",
    ...empty(...[...kept, ...ignored].map((path) => `app/${path}`)),
  });
  project.write({ ".git/info/exclude": "*.local\n" });
  git(project.path, "add", "--force", "app/main.py", "app/tracked.key", "app/out/tracked.js");
  assert.deepEqual(copied(project), kept);

  const before = harnessDigest(harnessOf(project));
  project.write({ "app/a.key": "changed", "app/keys/another.key": "" });
  assert.equal(harnessDigest(harnessOf(project)), before);
});

test("a folder in which git ignores nothing has the digest that it has outside a repository", () => {
  const [plain, repository] = [projectWith, repositoryWith].map((make) => {
    const project = make(empty("app/main.py", "app/lib/a.py"));
    mkdirSync(join(project.path, "app/empty/too"), { recursive: true });
    return harnessDigest(harnessOf(project));
  });
  assert.equal(repository, plain);
});

test("a submodule and a clone inside it follow their own rules", () => {
  const project = repositoryWith({ ".gitignore": "*.key\n/app/ignored\n" });
  for (const name of ["clone", "ignored", "module"]) {
    project.write({ [`app/${name}/.gitignore`]: "token\n", ...empty(`app/${name}/token`, `app/${name}/test.key`) });
    git(join(project.path, "app", name), "init");
  }
  git(join(project.path, "app/module"), "commit", "--allow-empty", "--message", "First");
  git(project.path, "submodule", "add", "./app/module", "app/module");
  assert.deepEqual(copied(project), ["clone/test.key", "module/test.key"]);
});

test("with no repository, .gitignore files still count, from the project down", () => {
  const files = empty("app/a.key", "app/main.py", "app/lib/token", "app/lib/a.py");
  const inner = { ...files, "app/lib/.gitignore": "token" };
  assert.deepEqual(copied(projectWith({ ...inner, ".gitignore": "*.key" })), ["lib/a.py", "main.py"]);
  assert.deepEqual(copied(projectWith(inner)), ["a.key", "lib/a.py", "main.py"]);
});

test("a folder that is itself ignored needs a grant, and keeps its own rules", () => {
  const project = repositoryWith({
    ".gitignore": "app/",
    "app/.gitignore": "token",
    ...empty("app/a.py", "app/token"),
  });
  assert.deepEqual(copied(project), ["a.py"]);
  assert.equal(ungrantedSource(harnessOf(project), {}), join(project.path, "app"));
  assert.deepEqual(copied(repositoryWith({ ".gitignore": "token", "app/token": "" })), []);
});

test("an ignored build output is named if it is missed, and taken if it is asked for and granted", () => {
  const files = {
    ".gitignore": "dist\ntoken\n",
    ...empty("app/dist/main.js", "app/dist/.env", "app/token", "app/a.ts"),
  };
  const subprocess = 'node "$MATRIX_AGENT_DIR/dist/main.js"';
  assert.throws(
    () => copied(repositoryWith(files, { subprocess })),
    /harness\.yaml:1.*add `include_ignored: \[dist\]`/,
  );

  const project = repositoryWith(files, { subprocess, include_ignored: ["./dist/"] });
  assert.deepEqual(copied(project), ["a.ts", "dist/main.js"]);
  assert.equal(ungrantedSource(harnessOf(project), {}), join(project.path, "app"));
  rmSync(join(project.path, "app/dist"), { recursive: true });
  assert.throws(() => copied(project), /app\/dist, which does not exist\. Build it first/);
  assert.throws(() => copied(repositoryWith(files, { include_ignored: ["dist/.env"] })), /is never copied/);
  assert.throws(() => copied(repositoryWith(files, { include_ignored: ["../token"] })), /must stay inside/);
});

test("nothing that a repository's configuration names is run, and a hook's variables do not mislead", (t) => {
  const project = repositoryWith({
    ".gitignore": "token",
    ".gitattributes": "* filter=x",
    ...empty("app/a", "app/token"),
  });
  git(project.path, "add", ".");
  const marker = join(project.path, "ran");
  for (const key of ["core.fsmonitor", "filter.x.clean", "core.pager", "pager.ls-files"])
    git(project.path, "config", key, `touch ${marker}; true`);
  git(project.path, "config", "core.worktree", user.path);
  const other = repositoryWith(empty("app/token"));
  git(other.path, "add", ".");
  t.mock.property(process, "env", { ...process.env, GIT_INDEX_FILE: join(other.path, ".git/index") });
  assert.deepEqual(copied(project), ["a"]);
  assert.equal(existsSync(marker), false);
});

test("if git cannot answer, nothing is copied", (t) => {
  const project = repositoryWith(empty("app/a"));
  project.write({ ".git/index": "damaged" });
  assert.throws(() => copied(project), /git cannot say what it ignores/);
  t.mock.property(process, "env", { PATH: "/nowhere" });
  assert.throws(() => copied(project), /git is needed/);
  assert.deepEqual(copied(projectWith(empty("app/a"))), ["a"]);
});

test("a harness's own folder leaves the same out of its warm-up, but keeps its locks", () => {
  const project = repositoryWith({
    ".gitignore": "token\ndist\n",
    [DEFINITION]: { run: "true", install: { node: "24", warm: "true" }, include_ignored: ["dist"] },
    "harnesses/mine/package-lock.json": readFileSync(assetPath("harnesses/minimal/package-lock.json")),
    ...empty("harnesses/mine/token", "harnesses/mine/dist/a.js"),
  });
  const { files } = prefixRecipe(harnessOf(project), { name: "", subject: "", files: [], from: {} });
  assert.deepEqual(
    files.map(({ path }) => path).filter((path) => path.startsWith("files/")),
    ["files/dist", "files/dist/a.js"],
  );
  project.write({ [DEFINITION]: { run: "node ${MATRIX_HARNESS_DIR}/dist/a.js" } });
  assert.throws(() => harnessOf(project), /include_ignored: \[dist\]/);
});

test("no ignored file is in the sandbox", async () => {
  const project = repositoryWith({
    ".gitignore": "credentials.json",
    [DEFINITION]: { agent: { subprocess: "grep -rh 'it-[i]s' $MATRIX_HARNESS_DIR", folder: "../../app" }, api: "none" },
    "app/main.py": "it-is-code\n",
    "app/credentials.json": "it-is-secret\n",
    "harnesses/mine/credentials.json": "it-is-secret\n",
    "tasks/look/task.yaml": { prompt: "Look.", checks: [{ answer: { contains: "code" } }] },
  });
  await project.expect(0, "run");
  assert.deepEqual(await project.sql("SELECT trim(answer, chr(10)) AS answer FROM attempts"), [
    { answer: "it-is-code" },
  ]);
});
