import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { setTimeout } from "node:timers/promises";

const KEPT_AT_EACH_END = 15_000;
const LAST_OUTPUT_MS = 200;

/** Gives what a command printed, and throws it if the command failed. */
export async function runShell(command: string): Promise<string> {
  const shell = existsSync("/bin/bash") ? "/bin/bash" : "/bin/sh";
  const child = spawn(shell, ["-c", command], { stdio: ["ignore", "pipe", "pipe"], detached: true });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (text) => {
      output = shortened(output + text);
    });
  }
  // A process left in the background keeps the pipes open, so they are not waited for long.
  const closed = new Promise((resolve) => child.on("close", resolve));
  const [code, signal] = await once(child, "exit");
  await Promise.race([closed, setTimeout(LAST_OUTPUT_MS)]);
  if (code !== 0) throw new Error(`The command failed.\nExit code: ${code ?? signal}\n${output}`);
  // Small models take a bare "no output" for a failure.
  return output || "The command succeeded, and printed nothing.\nExit code: 0";
}

export function shortened(text: string): string {
  if (text.length <= 2 * KEPT_AT_EACH_END) return text;
  return `${text.slice(0, KEPT_AT_EACH_END)}\n[…cut…]\n${text.slice(-KEPT_AT_EACH_END)}`.toWellFormed();
}
