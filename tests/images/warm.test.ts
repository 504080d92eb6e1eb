import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { globSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { parse } from "yaml";
import { sharedVolumeOf } from "../../src/sandbox/docker/container-options.ts";
import { connectToDocker } from "../../src/sandbox/docker/engine.ts";
import { PREFIX_DIR } from "../../src/sandbox/layout.ts";
import { assetPath } from "../../src/support/paths.ts";
import { tamperingWith } from "../support/agents.ts";
import { Project } from "../support/project.ts";

const ofMinimal = (name: string) => readFileSync(assetPath("harnesses", "minimal", name), "utf8");

test("a change to the warm command alone is built again, and no unit changes what the next gets", async () => {
  const files = {
    "harnesses/warmed/package-lock.json": ofMinimal("package-lock.json"),
    "tasks/other/task.yaml": { prompt: "Reply too.", checks: [{ answer: { contains: "-" } }] },
    "tasks/any/task.yaml": { prompt: "Reply.", checks: [{ answer: { contains: "-" } }] },
  };
  const [edited, neighbour] = [new Project(files), new Project(files)];
  const volumes: string[] = [];
  for (const project of [edited, edited, neighbour]) {
    const word = randomUUID();
    const install = { ...parse(ofMinimal("harness.yaml")).install, warm: `echo ${word} >"$MATRIX_PREFIX/word"` };
    const run = `cat "$MATRIX_PREFIX/word"\n${tamperingWith(PREFIX_DIR, "word")}`;
    project.write({ "harnesses/warmed/harness.yaml": { api: "none", install, run } });
    await project.expect(0, "run", "--name", word, "--concurrency", "1");
    const answers = await project.sql(`SELECT trim(answer, chr(10)) AS text FROM attempts WHERE run = '${word}'`);
    assert.deepEqual(answers, Array(2).fill({ text: `${word}\n0 changed nothing` }));
    const [record = ""] = globSync(`${project.path}/results/runs/${word}/records/*.attempt.json`);
    volumes.push(sharedVolumeOf(JSON.parse(readFileSync(record, "utf8")).provenance.image.prefixId));
  }
  const { docker } = await connectToDocker();
  await assert.rejects(docker.getVolume(volumes[0]).inspect(), { statusCode: 404 }, "the earlier copy is gone");
  // This fails if the harness of that name in another project has taken one away.
  for (const volume of volumes.slice(1)) await docker.getVolume(volume).remove();
});
