import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { InputError } from "../../../support/errors.ts";
import { ASSET_FOLDER, PAGE } from "../../../support/site-names.ts";
import { findYaml, isFolder } from "../../files/definition-file.ts";
import { contentOf, type FileEntry, inlineFile, isLeftover, withUnixScripts } from "../../files/files.ts";
import { GitFolder, localRepository } from "../../files/git-folder.ts";
import { listUnignored, requireNoneNamed } from "../../files/git-ignored.ts";
import { isKeptIn, isUsersOwn, isWithin, realOf, repositoryOf } from "../../files/own-folder.ts";
import { PIP_LOCK, PYTHON_LOCK } from "../install.ts";
import type { Agent } from "./agent.ts";

/** Every unit gets a copy. */
const MAX_SOURCE_BYTES = 256 * 2 ** 20;
const MAX_KEPT_BYTES = 2 ** 20;
/** In a project, these hold the expected answers. */
const ANSWERS = /^(tasks|results|baselines)$/i;

export interface Source {
  files: FileEntry[];
  /** Where they are on the host, unless they come from git. */
  folder?: string;
  /** The folder or address, if a harness from elsewhere should not get to read it unasked. */
  guarded?: string;
}

/** An agent's code. Paths in its definition count from `harnessFolder`. */
export function readSource(agent: Agent, harnessFolder: string): Source {
  const subfolder = agent.subfolder ?? "";
  const [own, project] = [realOf(harnessFolder), realOf(resolve(harnessFolder, "../.."))];
  const isProjects = isKeptIn(project, "", own);
  if (agent.git && agent.commit) {
    const local = localRepository(agent.git, harnessFolder);
    const stored = new GitFolder(local ?? agent.git, agent.commit, subfolder);
    // Even a repository in the harness's own folder can point to the objects of any other.
    const isOpen = local
      ? isProjects && local === repositoryOf(project) && isUsersOwn(project, local)
      : stored.isPublic;
    return { files: stored.read(unlessTooLarge(stored.list())), guarded: isOpen ? undefined : (local ?? agent.git) };
  }

  const path = resolve(harnessFolder, agent.folder ?? "", subfolder);
  if (!isFolder(path)) throw new InputError(`there is no folder at ${path}. Paths count from this file's folder.`);
  const folder = realOf(path);
  const { files, ignored, takesIgnored } = listUnignored(folder, {
    top: isWithin(project, folder) ? project : realOf(resolve(harnessFolder, agent.folder ?? "")),
    wanted: agent.include_ignored,
    include: (path) => isAgentsOwn(join(folder, path), project),
  });
  requireNoneNamed(ignored, ["MATRIX_AGENT_DIR"], [agent.target, agent.start]);
  const holdsAnswers = ANSWERS.test(relative(project, folder).split(sep, 1).join());
  const isPrivate = holdsAnswers || takesIgnored;
  const isOpen = isWithin(own, folder) || (isProjects && isUsersOwn(project, folder) && !isPrivate);
  return {
    files: withUnixScripts(unlessTooLarge(files)).map(keptIfSmall),
    folder,
    guarded: isOpen ? undefined : folder,
  };
}

/** People go on working in an agent's repository during a run, and often write the run's own log there. */
function keptIfSmall(file: FileEntry): FileEntry {
  return file.type === "file" && file.size <= MAX_KEPT_BYTES ? inlineFile(file.path, contentOf(file), file.mode) : file;
}

/** Tasks and results are often kept in the agent's repository, and they hold the expected answers. */
function isAgentsOwn(path: string, project: string): boolean {
  const name = basename(path);
  if (dirname(path) === project && (ANSWERS.test(name) || /^(harnesses|models\.ya?ml)$/i.test(name))) return false;
  if (isLeftover(name) || [PIP_LOCK, PYTHON_LOCK].includes(name) || /^harness\.ya?ml$/i.test(name)) return false;
  if (isSite(path)) return false;
  return !isFolder(path) || !(existsSync(join(path, "pyvenv.cfg")) || findYaml(path, "task"));
}

/** What `matrix site` wrote, or a folder of nothing else. It shows how tasks were solved. */
function isSite(path: string): boolean {
  const isPart = (name: string) => name === ASSET_FOLDER || name === PAGE;
  if (isPart(basename(path))) return existsSync(join(dirname(path), ASSET_FOLDER));
  return existsSync(join(path, ASSET_FOLDER)) && readdirSync(path).every(isPart);
}

function unlessTooLarge<File extends { path: string; size?: number }>(files: File[]): File[] {
  if (files.reduce((total, { size = 0 }) => total + size, 0) <= MAX_SOURCE_BYTES) return files;
  throw new InputError("its code is over 256 MB. Name the part that it needs as `subfolder`.");
}
