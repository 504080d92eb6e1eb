import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { execa } from "execa";
import { stringify } from "yaml";
import { assetPath } from "../../src/support/paths.ts";
import { LEFT_OUT } from "./left-out.ts";

/** Text and bytes are written as they are, and anything else as YAML. */
export type Files = Record<string, string | Uint8Array | object>;

export type Row = Record<string, unknown>;

export const SCRIPTED_MODELS = { models: { careful: { api: "scripted" } } };

const ALL_PROJECTS = mkdtempSync(join(tmpdir(), "matrix-test-"));
process.once("exit", () => rmSync(ALL_PROJECTS, { recursive: true, force: true }));

/** Ends the test at once and with its true cause, whatever it would have asserted or waited for. */
function stopIfLeftOut(output: unknown): void {
  if (String(output).includes(LEFT_OUT)) throw new Error(String(output));
}

/** A project folder of a test's own, driven through the compiled CLI. It is removed when the test file ends. */
export class Project {
  readonly path = mkdtempSync(join(ALL_PROJECTS, "project-"));
  /** Added to the environment of every command. */
  env: Record<string, string> = {};

  constructor(files: Files = {}) {
    this.write({ "models.yaml": SCRIPTED_MODELS, ...files });
  }

  write(files: Files): void {
    for (const [name, content] of Object.entries(files)) {
      const path = join(this.path, name);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, typeof content === "string" || content instanceof Uint8Array ? content : stringify(content));
    }
  }

  /** Resolves whatever the exit code. */
  matrix(...args: string[]) {
    const command = execa(process.execPath, [assetPath("dist", "matrix.js"), ...args], {
      cwd: this.path,
      env: this.env,
      reject: false,
    });
    if (process.env.DOCKER_HOST?.includes(LEFT_OUT)) {
      for (const stream of [command.stdout, command.stderr]) stream.on("data", stopIfLeftOut);
    }
    return command;
  }

  /** Runs a command that must end with `exitCode`. */
  async expect(exitCode: number, ...args: string[]) {
    const result = await this.matrix(...args);
    assert.equal(result.exitCode, exitCode, `matrix ${args.join(" ")}\n${result.stdout}\n${result.stderr}`);
    return result;
  }

  async sql(query: string): Promise<Row[]> {
    return JSON.parse((await this.expect(0, "sql", query, "--format", "json")).stdout);
  }
}
