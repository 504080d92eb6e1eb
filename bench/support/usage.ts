import { execa, type ResultPromise } from "execa";
import { assetPath } from "../../src/support/paths.ts";
import type { Project } from "../../tests/support/project.ts";

export interface Usage {
  cpuSeconds: number;
  peakMb: number;
}

const REPORT = `data:text/javascript,import { writeSync } from "node:fs";
  process.on("exit", () => writeSync(2, "\\nusage " + JSON.stringify(process.resourceUsage())))`;

/** Starts the CLI so that `usageOf` can tell what its process used. */
export function startMeasured(project: Project, ...args: string[]): ResultPromise {
  return execa(process.execPath, ["--import", REPORT, assetPath("dist", "matrix.js"), ...args], {
    cwd: project.path,
    env: project.env,
    stdout: "ignore",
    reject: false,
  });
}

export async function usageOf(command: ResultPromise, expectedExitCode = 0): Promise<Usage> {
  const { exitCode, stderr, escapedCommand } = await command;
  if (exitCode !== expectedExitCode) throw new Error(`${escapedCommand}\n${String(stderr).slice(-3000)}`);
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(/^usage (.*)/m.exec(String(stderr))?.[1] ?? "");
  return { cpuSeconds: (userCPUTime + systemCPUTime) / 1e6, peakMb: maxRSS / 1024 };
}
