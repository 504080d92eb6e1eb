import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { chmodSync, existsSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { execa } from "execa";
import { inlineFile } from "../../src/catalog/files/files.ts";
import { packFiles } from "../../src/sandbox/archive.ts";
import { connectToDocker } from "../../src/sandbox/docker/engine.ts";
import { assetPath } from "../../src/support/paths.ts";
import { FINISH, promptRunner, tasks } from "../support/agents.ts";
import { Project } from "../support/project.ts";

const NOBODY = 65534;
const { docker, address } = await connectToDocker();
const skip = !(process.getuid?.() === 0 && address.startsWith("unix://")) && "changing user needs root and a socket";

/** Hands a project to a user with no rights but the engine's group, and gives a way to run commands as that user. */
async function asOrdinaryUser(project: Project) {
  chmodSync(dirname(project.path), 0o755);
  await execa("chown", ["-R", `${NOBODY}`, project.path]);
  const { gid } = statSync(address.slice("unix://".length));
  const run = execa({ uid: NOBODY, gid, cwd: project.path, env: { HOME: project.path }, reject: false });
  return { run, matrix: (...args: string[]) => run(process.execPath, [assetPath("dist", "matrix.js"), ...args]) };
}

test("after an agent writes root's private files, the user can read and delete the whole run", { skip }, async () => {
  const project = new Project({ ...promptRunner(), ...tasks({ t: `umask 077; [ $(id -u) = 0 ] && ${FINISH}` }) });
  const { run, matrix } = await asOrdinaryUser(project);
  assert.match((await matrix("run")).stdout, /1\.00/);
  assert.equal((await run("sh", ["-c", "tar -c results > /dev/null && rm -r results"])).exitCode, 0);
  assert.ok(!existsSync(join(project.path, "results")));
});

test("any file or folder that the user may not read is bad input, by name", { skip }, async () => {
  const files = ["tasks/t/workspace/data.txt", "tasks/t/grader/check.sh", "harnesses/shell/notes.txt"];
  const project = new Project({
    ...promptRunner(),
    ...tasks({ t: FINISH }),
    ...Object.fromEntries(files.map((file) => [file, "true"])),
  });
  const { matrix } = await asOrdinaryUser(project);
  for (const path of [...files, "models.yaml", "tasks", "tasks/t", "tasks/t/task.yaml", "tasks/t/workspace"]) {
    chmodSync(join(project.path, path), 0);
    const { exitCode, stderr } = await matrix("run", "--dry-run");
    assert.equal(exitCode, 2, `${path}: ${stderr}`);
    assert.match(stderr, new RegExp(`${path}.*: this user may not read it`));
    chmodSync(join(project.path, path), 0o755);
  }
});

test("an image for another architecture is an error that names those that work, and a record names its platform", async (context) => {
  const image = `matrix/test:${randomUUID()}`;
  const config = { os: "linux", architecture: "s390x", author: image, rootfs: { type: "layers", diff_ids: [] } };
  const files = [
    inlineFile("config.json", JSON.stringify(config)),
    inlineFile("manifest.json", JSON.stringify([{ Config: "config.json", RepoTags: [image], Layers: [] }])),
  ];
  await text(await docker.loadImage(packFiles(files)));
  context.after(() => docker.getImage(image).remove());
  const project = new Project({ ...promptRunner(), ...tasks({ foreign: { prompt: FINISH, image }, native: FINISH }) });
  assert.match(
    (await project.expect(3, "run")).stderr,
    /is for linux\/s390x\. .* use an image for linux\/amd64 or linux\/arm64/,
  );
  const [foreign, native] = await project.sql("SELECT fault, platform, engine FROM attempts ORDER BY task");
  assert.equal(foreign.fault, "image");
  assert.ok(String(native.engine).endsWith(` ${native.platform}`));
});
