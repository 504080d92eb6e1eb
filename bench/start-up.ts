/**
 * The CPU time of `--help` and of each command on the smallest input, as a multiple of a bare Node.js start. Samples
 * alternate, so that a busy machine slows both alike.
 */
import { execa } from "execa";
import { assetPath } from "../src/support/paths.ts";
import { Project } from "../tests/support/project.ts";
import { median } from "./support/measure.ts";

const SAMPLES = 9;

/** Loaded into each process, which then reports what all its threads have used. */
const REPORT_CPU = `process.on("exit", () => {
  const { user, system } = process.cpuUsage();
  require("node:fs").writeSync(3, String(user + system));
});`;

const project = new Project({
  "report-cpu.cjs": REPORT_CPU,
  "bare.mjs": "",
  "harnesses/yes/harness.yaml": { run: "echo yes", api: "none" },
  "harnesses/no/harness.yaml": { run: "echo no", api: "none" },
  "tasks/one/task.yaml": { prompt: "Say yes.", checks: [{ answer: "yes" }] },
  "tasks/two/task.yaml": { prompt: "Say no.", checks: [{ answer: "no" }] },
});
await project.expect(0, "run", "--name", "small");

async function cpuOf(...args: string[]): Promise<number> {
  const { stdio } = await execa(process.execPath, ["--require", "./report-cpu.cjs", ...args], {
    cwd: project.path,
    stdio: ["ignore", "pipe", "pipe", "pipe"],
  });
  return Number(stdio[3]);
}

const COMMANDS = [
  ["--help"],
  ["run", "--help"],
  ["init", "fresh"],
  ["run", "--dry-run"],
  ["run", "--name", "small"],
  ["regrade"],
  ["sql", "SELECT count(*) FROM units"],
  ["slice"],
  ["explain"],
  ["show"],
  ["baseline", "main"],
  ["compare", "main"],
  ["subset"],
  ["export", "atif"],
  ["site"],
];

for (const command of COMMANDS) {
  const ratios: number[] = [];
  for (let sample = 0; sample < SAMPLES; sample++) {
    ratios.push((await cpuOf(assetPath("dist", "matrix.js"), ...command)) / (await cpuOf("bare.mjs")));
  }
  console.log(`${median(ratios).toFixed(2).padStart(6)} × bare Node.js  matrix ${command.join(" ")}`);
}
