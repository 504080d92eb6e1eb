import assert from "node:assert/strict";
import { cpSync, existsSync, lstatSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { before, test } from "node:test";
import { pathToFileURL } from "node:url";
import { execa } from "execa";
import { assetPath } from "../../src/support/paths.ts";
import { CloudStandIn, VERTEX_PATH } from "../gateway/cloud-stand-in.ts";
import { PROVIDERS } from "../gateway/replies.ts";
import { ASK_MODEL, FINISH, promptRunner, remoteModel, tasks } from "../support/agents.ts";
import { Project } from "../support/project.ts";

/** A repository of the checkout's files as they are now, so that packing rebuilds nothing that other tests use. */
const source = new Project();
const gitUrl = `git+${pathToFileURL(source.path)}`;
const inSource = execa({ cwd: source.path });
let tarball: string;
let tracked: string[];

before(async () => {
  const listed = await execa({ cwd: assetPath(), lines: true })`git ls-files --cached --others --exclude-standard`;
  tracked = listed.stdout.filter((path) => existsSync(assetPath(path)));
  for (const path of tracked) cpSync(assetPath(path), join(source.path, path));
  await inSource`git init --quiet`;
  await inSource`git add --all`;
  await inSource`git -c user.name=test -c user.email=test@example.com commit --quiet --message test`;
  tarball = join(source.path, (await inSource({ lines: true })`npm pack --silent`).stdout.at(-1) ?? "");
});

async function install(how: "global" | "dependency", ...args: string[]) {
  const home = new Project({ "package.json": '{ "type": "module" }' });
  const isGlobal = how === "global";
  await execa({ cwd: home.path })`npm install ${isGlobal ? ["--global", "--prefix", home.path] : []} ${args}`;
  return {
    home,
    bin: join(home.path, isGlobal ? "bin" : "node_modules/.bin", "matrix"),
    root: join(home.path, isGlobal ? "lib" : "", "node_modules/matrix"),
  };
}

async function assertWorks({ home, bin, root }: Awaited<ReturnType<typeof install>>): Promise<void> {
  const shipped = tracked.filter((path) =>
    /^(images|harnesses|drivers|tasks|examples|docs)\/|^src\/.*\.py$|^LICENSE/.test(path),
  );
  const isProgram = (path: string) => lstatSync(path).mode & 0o100;
  assert.deepEqual(
    shipped.filter(
      (path) => !existsSync(join(root, path)) || isProgram(join(root, path)) !== isProgram(assetPath(path)),
    ),
    [],
  );
  assert.match(readFileSync(join(root, "dist/licenses.txt"), "utf8"), /== zod /);
  assert.match(readFileSync(join(root, "dist/bundled/package-lock.json"), "utf8"), /"name": "zod"/);

  const project = join(home.path, "evals");
  await execa(bin, ["init", project]);
  assert.match((await execa(bin, ["run"], { cwd: project })).stdout, /scripted-careful.* 1\.000 +1\.000/);
  await execa(bin, ["site"], { cwd: project });
  assert.ok(existsSync(join(project, "site/index.html")));
}

test("the pack works as a global command, with install scripts off", async () => {
  await assertWorks(await install("global", "--ignore-scripts", tarball));
});

test("the pack logs in to each cloud, with none of their libraries installed", async () => {
  const { bin } = await install("global", "--ignore-scripts", tarball);
  await using cloud = await CloudStandIn.start();
  cloud.model = (request, response) =>
    request.path.endsWith("/messages") ? PROVIDERS.anthropic(request, response) : "Done.";
  const models = {
    azure: remoteModel(`${cloud.url}/foundry/openai/v1`, { cloud: "azure" }),
    bedrock: remoteModel(cloud.url, { cloud: "bedrock", api: "anthropic" }),
    vertex: remoteModel(`${cloud.url}${VERTEX_PATH}/endpoints/openapi`, { cloud: "vertex" }),
  };
  const project = new Project({
    "models.yaml": { models },
    ...promptRunner("openai-chat"),
    ...tasks({ asks: `${ASK_MODEL.replace('"model"', '"stream": true, "model"')}; ${FINISH}` }),
  });
  const NODE_OPTIONS = `--import=${import.meta.resolve("../support/loopback-only.ts")}`;
  await execa(bin, ["run"], { cwd: project.path, env: { ...cloud.env, ...cloud.workstation(), NODE_OPTIONS } });
  assert.deepEqual([cloud.issued.length, cloud.accepted.length, cloud.refused], [3, 3, []]);
});

test("the pack works as a dependency, whose types a strict program compiles against", async () => {
  const installed = await install("dependency", tarball, "@types/node@24");
  await assertWorks(installed);
  const { home, root } = installed;
  cpSync(join(root, "examples/library"), join(home.path, "example"), { recursive: true });
  home.write({ "wrong.ts": 'import { run } from "matrix";\n// @ts-expect-error\nawait run({ repeats: "3" });' });
  const inHome = execa({ cwd: home.path });
  await inHome`${assetPath("node_modules/.bin/tsc")} --noEmit --strict --module nodenext --types node example/evaluate.ts wrong.ts`;
  const { stdout, stderr } = await inHome`${process.execPath} example/evaluate.ts`;
  assert.match(stdout, /^scripted-careful \(scripted\): 1\.00/);
  assert.match(stderr, /^4 units to run(\n.*: scored){4}$/);
});

test("a git URL works as a global command", async () => assertWorks(await install("global", gitUrl)));

test("a git URL works as a dependency", async () => assertWorks(await install("dependency", gitUrl)));

test("a git URL with install scripts off says what to do", async () => {
  const { bin } = await install("dependency", "--ignore-scripts", gitUrl);
  await assert.rejects(execa(bin, ["--help"]), { exitCode: 2, stderr: /npm skipped the script that builds it/ });
});

test("an old Node.js is told so by the command, the library and the build", {
  skip: process.platform !== "linux",
}, async () => {
  const versions = ["18", "20", "22"];
  const home = new Project({ "package.json": "{}" });
  const packages = versions.map((version) => `node-${version}@npm:node-linux-${process.arch}@${version}`);
  await execa({ cwd: home.path })`npm install --no-bin-links ${packages}`;
  for (const version of versions) {
    const node = join(home.path, "node_modules", `node-${version}`, "bin/node");
    const stderr = new RegExp(`matrix needs Node.js 24.11 or later, and this is v${version}\\.`);
    await assert.rejects(inSource`${node} bin/matrix.js --help`, { exitCode: 2, stderr });
    for (const file of ["dist/index.js", "scripts/prepare.js"])
      await assert.rejects(inSource`${node} ${file}`, { stderr });
  }
});
