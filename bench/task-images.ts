/**
 * The disk and time that one more task image costs a harness, beside building the same files onto that image. It uses an
 * engine of its own, so that nothing else changes the disk. Name harnesses as arguments to measure those instead.
 */
import { randomUUID } from "node:crypto";
import { dirname } from "node:path";
import { execa } from "execa";
import { inlineFile } from "../src/catalog/files/files.ts";
import { loadHarnesses } from "../src/catalog/harnesses/find-harnesses.ts";
import type { Harness } from "../src/catalog/harnesses/harness.ts";
import { DEFAULT_RESOURCES } from "../src/catalog/tasks/task.ts";
import { openDocker } from "../src/sandbox/docker/open.ts";
import { OFFLINE } from "../src/sandbox/images/build-access.ts";
import { buildImage } from "../src/sandbox/images/engine.ts";
import { recipe } from "../src/sandbox/images/recipe.ts";
import { PREFIX_DIR } from "../src/sandbox/layout.ts";
import { assetPath } from "../src/support/paths.ts";
import { busyboxDockerfile } from "../tests/support/images.ts";
import { PrivateEngine } from "../tests/support/private-engine.ts";
import { timed } from "./support/measure.ts";

const BASE = process.env.MATRIX_BASE_IMAGE || "debian:bookworm-slim";
const filler = (megabytes: number) => `RUN head -c ${megabytes}000000 /dev/zero > /filler`;
const DOCKERFILES = [await busyboxDockerfile(), `FROM ${BASE}`, `FROM ${BASE}\n${filler(1000)}`];

const names = process.argv.slice(2);
const harnesses = loadHarnesses(assetPath(), names.length > 0 ? names : ["codex", "openclaw"]);
await using usual = await openDocker("bench");
const prefixes = await Promise.all(harnesses.map((harness) => usual.images.sandboxImage(undefined, harness)));
await using engine = await PrivateEngine.start();
await engine.copyDefaultImage(...prefixes.flatMap(({ prefix }) => prefix?.name ?? []));
Object.assign(process.env, engine.env);
await using backend = await openDocker("bench");
const { DockerRootDir } = await engine.docker.info();

async function build(dockerfile: string): Promise<string> {
  const files = [inlineFile("Dockerfile", dockerfile)];
  const made = recipe("bench", { subject: "an image", files, from: {} }, randomUUID());
  await buildImage(engine.docker, made, OFFLINE);
  return made.name;
}

/** A task's image as a pull would leave it, unlike any that the engine has run. */
const newImage = (dockerfile: string) => build(`${dockerfile}\nRUN echo ${randomUUID()} > /mark`);

async function firstSandbox(name: string, harness: Harness): Promise<void> {
  const image = await backend.images.sandboxImage({ name }, harness);
  await using sandbox = await backend.start({ image, resources: DEFAULT_RESOURCES });
  const { exitCode } = await sandbox.run({ argv: ["/bin/sh", "-c", `ls /mark ${PREFIX_DIR}/bin/*`], cwd: "/" });
  if (exitCode !== 0) throw new Error(`${harness.name} is missing from its sandbox`);
}

async function cost(work: () => Promise<unknown>): Promise<{ megabytes: number; ms: number }> {
  const kilobytes = async () => Number.parseInt((await execa("du", ["-skx", dirname(DockerRootDir)])).stdout, 10);
  // A container's end flushes the disk, and would be charged with writing out the image that was just made.
  await execa("sync", ["-f", DockerRootDir]);
  const before = await kilobytes();
  const ms = Math.round(await timed(work));
  return { megabytes: Number((((await kilobytes()) - before) * 0.001024).toFixed(2)), ms };
}

const once: Record<string, object> = {};
const rows = [];
for (const [index, harness] of harnesses.entries()) {
  const first = await newImage(`FROM ${BASE}`);
  once[harness.name] = await cost(() => firstSandbox(first, harness));
  const copy = `FROM ${first}\nCOPY --from=${prefixes[index]?.prefix?.name} /opt/matrix /opt/matrix`;
  const built = await cost(() => build(copy));
  for (const dockerfile of DOCKERFILES) {
    const name = await newImage(dockerfile);
    const mounted = await cost(() => firstSandbox(name, harness));
    rows.push({
      harness: harness.name,
      "image, MB": Math.round((await engine.docker.getImage(name).inspect()).Size / 1e6),
      "MB more": mounted.megabytes,
      "ms, with a sandbox": mounted.ms,
      "MB if built on": Math.round(built.megabytes),
      "ms to build": built.ms,
      "disk ÷ that": Number((mounted.megabytes / built.megabytes).toFixed(4)),
      "time ÷ that": Number((mounted.ms / built.ms).toFixed(2)),
    });
  }
}

console.log(`${backend.description}. A new image, until its first sandbox has run a command and gone:`);
console.table(rows);
console.log("Once on an engine, to fill a harness's volume. The first also fills the guest's:");
console.table(once);
