import { posix } from "node:path";
import { satisfies } from "@renovatebot/pep440";
import { InputError } from "../../../support/errors.ts";
import { didYouMean } from "../../../support/suggest.ts";
import type { FileEntry } from "../../files/files.ts";
import type { Install } from "../install.ts";
import type { Agent } from "./agent.ts";
import { type Pyproject, PythonFiles, poetryRequirements, standardRange } from "./python-files.ts";

const PYPROJECT = "pyproject.toml";
const MANIFESTS = [PYPROJECT, "requirements.txt"];
const PROJECT_LOCKS = ["uv.lock", "poetry.lock"];
/** Any file that shows that there are packages to install. */
const DECLARATION = /(^|\/)(pyproject\.toml|requirements[^/]*\.txt|setup\.py|Pipfile)$/i;
/** In order of preference. */
const PYTHONS = ["3.12", "3.13", "3.14", "3.11", "3.10"];
/** A name, its extras, a range of versions and a marker: no path, address or option. */
const RELEASED = /^[A-Za-z0-9][\w.-]*\s*(\[[^\]]*\])?[\s(]*([<>=!~][^;@/]*)?(;.*)?$/;

export interface PythonProject {
  install: Install | undefined;
  /** For code that asks `importlib.metadata` about itself. */
  distribution?: { name: string; version: string };
}

/** Adds what an agent's code declares to what harness.yaml has under `install`, which wins for a package in both. */
export function readDependencies(agent: Agent, code: readonly FileEntry[], written?: Install): PythonProject {
  const files = new PythonFiles(code);
  const { project, tool } = files.has(PYPROJECT) ? files.pyproject(PYPROJECT) : { project: {}, tool: {} };
  const replaced = new Set(written?.pip.map(nameOf));
  const isKept = (requirement: string) => !replaced.has(nameOf(requirement));

  const manifests = agent.dependencies ?? MANIFESTS.filter((path) => files.has(path));
  const declared = manifests.flatMap((path) => {
    const isToml = path.endsWith(".toml");
    const requirements = (isToml ? declaredIn(files.pyproject(path), agent) : files.requirements(path)).filter(isKept);
    const unreleased = requirements.find((requirement) => !RELEASED.test(requirement));
    if (unreleased === undefined) return requirements;
    throw new InputError(
      `its ${path} asks for "${unreleased}", which is no released package and so cannot be pinned by hash. ` +
        "Name a release of it under install.pip, or list all packages there and set `dependencies: []`.",
    );
  });
  if (declared.length + replaced.size === 0 && !agent.dependencies) refuseEmptyInstall(code, project);

  const isPython = manifests.length > 0 || written?.python || !["subprocess", "http"].includes(agent.way);
  if (!isPython) return { install: written };
  const poetryPython = tool.poetry?.dependencies?.python;
  const range = project["requires-python"] ?? (typeof poetryPython === "string" ? standardRange(poetryPython) : "");
  const lock = agent.dependencies ? undefined : PROJECT_LOCKS.find((path) => files.has(path));
  return {
    install: {
      npm: {},
      ...written,
      python: choosePython(range, written?.python),
      pip: [...new Set([...declared, ...(written?.pip ?? [])])],
      constraints: lock === undefined ? undefined : files.lockedVersions(lock).filter(isKept),
    },
    distribution: project.name ? { name: project.name, version: project.version ?? "0" } : undefined,
  };
}

function declaredIn(pyproject: Pyproject, { extras = [] }: Agent): string[] {
  const { dependencies = poetryRequirements(pyproject), "optional-dependencies": groups = {} } = pyproject.project;
  const wanted = new Set(extras);
  const requirements = [...dependencies];
  for (const extra of wanted) {
    const lines = Object.hasOwn(groups, extra) && groups[extra];
    if (!lines)
      throw new InputError(`its ${PYPROJECT} has no extra "${extra}". ${didYouMean(extra, Object.keys(groups))}`);
    for (const line of lines) {
      // An extra includes others by naming its own project, as in `all = ["my-agent[web, sql]"]`.
      if (nameOf(line) !== nameOf(pyproject.project.name ?? "")) requirements.push(line);
      else for (const included of /\[(.*?)\]/.exec(line)?.[1]?.split(",") ?? []) wanted.add(included.trim());
    }
  }
  // A package of the same name on the index would be a stranger's.
  const sources = Object.entries(pyproject.tool.uv?.sources ?? {});
  const elsewhere = sources.filter(([, source]) => /"(path|git|url|workspace|index)":/.test(JSON.stringify(source)));
  const names = new Set(elsewhere.map(([name]) => nameOf(name)));
  return requirements.map((line) => (names.has(nameOf(line)) ? `${nameOf(line)} @ elsewhere` : line));
}

/** Code that declares packages in a place or form that was not read would otherwise run without them. */
function refuseEmptyInstall(code: readonly FileEntry[], project: Pyproject["project"]): void {
  const unread = code.map(({ path }) => path).filter((path) => DECLARATION.test(path) && !MANIFESTS.includes(path));
  const nested = unread.filter((path) => MANIFESTS.includes(posix.basename(path))).map(posix.dirname);
  const reason = project.dynamic?.includes("dependencies") ? `its ${PYPROJECT} computes its dependencies` : undefined;
  if (!reason && unread.length === 0) return;
  throw new InputError(
    `nothing would be installed, though ${reason ?? `its code has ${unread.slice(0, 5).join(", ")}`}. ` +
      (nested[0] && !reason ? `Add "${nested[0]}" to \`subfolder\`, ` : "List its packages under install.pip, ") +
      "name a requirements file under `dependencies`, or set `dependencies: []` if it needs none.",
  );
}

function choosePython(range: string, written: string | undefined): string {
  // Without a patch number, a version stands for its newest release.
  const fits = (version: string) => satisfies(/^\d+\.\d+$/.test(version) ? `${version}.99` : version, range);
  const chosen = written ?? PYTHONS.find(fits);
  if (chosen && fits(chosen)) return chosen;
  throw new InputError(`its ${PYPROJECT} needs Python ${range}. Set install.python to such a version.`);
}

function nameOf(requirement: string): string {
  return (/^[\w.-]*/.exec(requirement)?.[0] ?? "").replace(/[-_.]+/g, "-").toLowerCase();
}
