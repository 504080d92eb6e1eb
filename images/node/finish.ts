/** Run in the prefix: puts the commands of its packages in bin/, then proves that each package works. */
import { spawnSync } from "node:child_process";
import { existsSync, globSync, readFileSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, resolve } from "node:path";

interface Manifest {
  dependencies?: Record<string, string>;
  bin?: string | Record<string, string>;
}

const NODE = resolve("bin/node");

const IMPORT_IF_IT_HAS_AN_ENTRY = `
  import { existsSync } from "node:fs";
  const name = process.argv[1];
  const hasEntry = () => { try { return existsSync(new URL(import.meta.resolve(name))); } catch { return false; } };
  if (hasEntry()) await import(name);
  process.exit();`;

function manifestOf(folder: string): Manifest {
  return JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
}

function addCommand(name: string): void {
  const target = realpathSync(`node_modules/.bin/${name}`);
  const shebang = /^#!.*\bnode\b(.*)/.exec(readFileSync(target).toString("latin1", 0, 256));
  if (!shebang) symlinkSync(target, `bin/${name}`);
  else writeFileSync(`bin/${name}`, `#!/bin/sh\nexec ${NODE}${shebang[1]} '${target}' "$@"\n`, { mode: 0o755 });
}

function failureOf(command: string, ...args: string[]): string | undefined {
  const { status, signal, error, stdout, stderr } = spawnSync(command, args, { encoding: "utf8", timeout: 300_000 });
  return status === 0
    ? undefined
    : (error?.message ?? `${stdout}${stderr}\nIt ended with ${signal ?? status}.`.slice(-2000));
}

/** A package with a command is run rather than imported, since its entry point is often the program itself. */
function problemWith(name: string): string | undefined {
  const { bin = {} } = manifestOf(`node_modules/${name}`);
  const [command] = typeof bin === "string" ? [basename(name)] : Object.keys(bin);
  if (command) {
    const failure = failureOf(`bin/${command}`, "--version") && failureOf(`bin/${command}`, "--help");
    return failure && `its command "${command}" does not start:\n${failure}`;
  }
  if (globSync("**/*.{js,cjs,mjs,ts,node,wasm}", { cwd: `node_modules/${name}` }).length === 0) {
    return "it holds no code. Check its name.";
  }
  const failure = failureOf(NODE, "--input-type=module", "--eval", IMPORT_IF_IT_HAS_AN_ENTRY, name);
  return failure && `it cannot be imported:\n${failure}`;
}

for (const name of globSync("*", { cwd: "node_modules/.bin" })) {
  if (!existsSync(`bin/${name}`)) addCommand(name);
}

for (const name of Object.keys(manifestOf(".").dependencies ?? {})) {
  const problem = problemWith(name);
  if (problem === undefined) continue;
  console.error(`The npm package ${name} was installed, but ${problem}`);
  process.exitCode = 1;
}
