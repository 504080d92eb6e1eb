import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { InputError } from "../../errors.ts";
import { findYaml, isFolder } from "../definition-file.ts";
import { type FileEntry, isLeftover, listFiles, withUnixScripts } from "../files.ts";
import { PIP_LOCK, PYTHON_LOCK } from "../install.ts";
import type { Agent } from "./agent.ts";
import { GitFolder } from "./git-source.ts";

/** Every unit gets a copy. */
const MAX_SOURCE_BYTES = 256 * 2 ** 20;

export interface Source {
  files: FileEntry[];
  /** Where they are on the host, unless they come from git. */
  folder?: string;
}

/** An agent's code. Paths in its definition count from `harnessFolder`. */
export function readSource(agent: Agent, harnessFolder: string): Source {
  const subfolder = agent.subfolder ?? "";
  if (agent.git && agent.commit) {
    const isAddress = /^[^/]+:/.test(agent.git);
    const stored = new GitFolder(isAddress ? agent.git : resolve(harnessFolder, agent.git), agent.commit, subfolder);
    return { files: stored.read(withinLimit(stored.list())) };
  }

  const path = resolve(harnessFolder, agent.folder ?? "", subfolder);
  if (!isFolder(path)) throw new InputError(`there is no folder at ${path}. Paths count from this file's folder.`);
  const folder = realpathSync(path);
  const project = realpathSync(resolve(harnessFolder, "../.."));
  const files = listFiles(folder, (path) => isAgentsOwn(join(folder, path), project));
  return { files: withUnixScripts(withinLimit(files)), folder };
}

/** Tasks and results are often kept in the agent's repository, and they hold the expected answers. */
function isAgentsOwn(path: string, project: string): boolean {
  const name = basename(path);
  if (dirname(path) === project && /^(tasks|results|baselines|harnesses|models\.ya?ml)$/i.test(name)) return false;
  if (isLeftover(name) || [PIP_LOCK, PYTHON_LOCK].includes(name) || /^harness\.ya?ml$/i.test(name)) return false;
  return !isFolder(path) || !(existsSync(join(path, "pyvenv.cfg")) || findYaml(path, "task"));
}

function withinLimit<File extends { path: string; size?: number }>(files: File[]): File[] {
  if (files.reduce((total, { size = 0 }) => total + size, 0) <= MAX_SOURCE_BYTES) return files;
  throw new InputError("its code is over 256 MB. Name the part that it needs as `subfolder`.");
}
