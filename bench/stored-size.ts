/** What the results take on disk when many units each change one line of a repository, and what a second run adds. */
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import { assetPath } from "../src/support/paths.ts";
import { promptRunner } from "../tests/support/agents.ts";
import { defaultImageName } from "../tests/support/images.ts";
import { Project } from "../tests/support/project.ts";
import { bytesUnder } from "../tests/support/stored.ts";
import { startMeasured, usageOf } from "./support/usage.ts";

const CASES = [
  { megabytes: 6, units: 20 },
  { megabytes: 23, units: 100 },
  { megabytes: 23, units: 10, inImage: true },
  { megabytes: 90, units: 10 },
];

const RUN = ["run", "--harnesses", "shell", "--concurrency", "4"];

/** Each unit adds its own line to a file of its own choice. */
const EDIT = `echo "// $RANDOM $RANDOM" >> "$(find . -name '*.js' | shuf -n 1)"; echo done`;

/** Real code that others wrote: the first so many bytes of the installed packages. */
function repositoryOf(megabytes: number): [string, Buffer][] {
  const root = assetPath("node_modules");
  const paths = readdirSync(root, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name))
    .filter((path) => statSync(path).size < 2 ** 20)
    .sort();
  const files: [string, Buffer][] = [];
  let bytes = 0;
  for (const path of paths) {
    if (bytes >= megabytes * 1e6) break;
    files.push([relative(root, path).replaceAll("node_modules", "vendor"), readFileSync(path)]);
    bytes += statSync(path).size;
  }
  return files;
}

const rows = [];
for (const { megabytes, units, inImage } of CASES) {
  const files = repositoryOf(megabytes);
  const folder = inImage ? "tasks/t/image/repository" : "tasks/t/workspace";
  const project = new Project({
    ...promptRunner(),
    "tasks/t/task.yaml": { prompt: EDIT, checks: [{ answer: { contains: "done" } }] },
    ...(inImage && {
      "tasks/t/image/Dockerfile": `FROM ${await defaultImageName()}\nCOPY repository /workspace`,
    }),
    ...Object.fromEntries(files.map(([path, content]) => [`${folder}/${path}`, content])),
  });
  const run = (name: string, repeats: number) =>
    usageOf(startMeasured(project, ...RUN, "--name", name, "--repeats", `${repeats}`));
  const onDisk = () => bytesUnder(join(project.path, "results"), ({ blocks }) => blocks * 512);

  const { cpuSeconds, peakMb } = await run("first", units);
  const first = onDisk();
  await run("second", 1);
  const [{ changed, rows: listed }] = await project.sql(
    "SELECT count(*) FILTER (change = 'changed') AS changed, count(*) AS rows FROM files",
  );
  if (changed !== units + 1 || listed !== changed) throw new Error("a unit did not change just one file");

  const repository = files.reduce((sum, [, { length }]) => sum + length, 0);
  const round = (value: number) => Number(value.toFixed(2));
  rows.push({
    "repository MB": round(repository / 1e6),
    files: files.length,
    from: inImage ? "image" : "task",
    units,
    "results MB": round(first / 1e6),
    "results ÷ repository": round(first / repository),
    "one more run, MB": round((onDisk() - first) / 1e6),
    "runner's CPU s a unit": round(cpuSeconds / units),
    "peak MB": Math.round(peakMb),
  });
}
console.log("Blocks on disk of all of results/, with matrix.duckdb");
console.table(rows);
