import { existsSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import * as z from "zod";
import { APIS } from "../../gateway/protocols/protocols.ts";
import { InputError } from "../../support/errors.ts";
import { assetPath } from "../../support/paths.ts";
import { type AccessRequest, accessFields, readAccess } from "../access/access.ts";
import { type FileEntry, isLeftover, listFiles, withUnixScripts } from "../files/files.ts";
import { listUnignored, requireNoneNamed } from "../files/git-ignored.ts";
import { isWithin, realOf } from "../files/own-folder.ts";
import { innerPathField, nameField, type Tags, tagsField, variablesField } from "../yaml/fields.ts";
import { YamlFile } from "../yaml/yaml-file.ts";
import { type Agent, agentField, isElsewhere } from "./agent/agent.ts";
import type { PythonProject } from "./agent/dependencies.ts";
import { type Install, installField, LOCK_FILES } from "./install.ts";

/** No key has a default here, because one that is left out may be inherited. */
export const harnessFile = z
  .strictObject({
    extends: z.string(),
    run: z.string().trim().min(1).max(30_000, "is too long. Move it to a script beside this file"),
    agent: agentField,
    api: z.enum([...APIS, "none"]),
    acp: z.boolean(),
    description: z.string(),
    install: installField,
    include_ignored: z.array(innerPathField),
    needs: z.array(z.string().min(1)),
    from_home: z.strictObject({
      paths: z.array(innerPathField.pipe(z.string().min(1))),
      to: innerPathField.default(""),
    }),
    reads_solution: z.boolean(),
    auxiliary_models: z.record(z.string(), nameField),
    ...accessFields,
  })
  .partial()
  .extend({ default: z.boolean().default(true), tags: tagsField, env: variablesField });

export interface Harness extends AccessRequest {
  name: string;
  /** Its harness.yaml. */
  source: string;
  /** A shell command, started in the workspace. Empty if there is an `agent`. */
  run: string;
  agent?: OwnAgent;
  api: NonNullable<z.output<typeof harnessFile>["api"]>;
  /** Whether `run` starts an agent that speaks the Agent Client Protocol on stdin and stdout. */
  acp?: boolean;
  description?: string;
  default: boolean;
  tags: Tags;
  env: Record<string, string>;
  install?: Install;
  /** Commands that the task's image must have. */
  needs: string[];
  /** What the image keeps in the user's home, and the folder in `MATRIX_STATE_DIR` where the harness looks instead. */
  fromHome?: { paths: string[]; to: string };
  /** Whether the task's solution is put in the sandbox, as for the oracle. */
  readsSolution: boolean;
  /** By the name that the agent asks for: the entry of models.yaml that answers instead of the unit's model. */
  auxiliaryModels?: Record<string, string>;
  /** What appears at `MATRIX_HARNESS_DIR`. */
  files: FileEntry[];
  locks: FileEntry[];
  /** The folder whose harness.yaml has the `install`, and so where its locks belong. */
  lockFolder: string;
}

export interface OwnAgent extends Agent, Pick<PythonProject, "distribution"> {
  /** The harness.yaml that defines it, which a variant may have inherited it from. */
  definedIn: string;
  /** Where its code is among the harness's files, and on the host unless it comes from git. */
  codePath: string;
  hostFolder?: string;
  /** What `--allow-read` must grant. */
  guardedSource?: string;
}

/** `findBase` gives the harness that an `extends` names, or throws the reason why there is none. */
export function readHarness(source: string, findBase: (name: string, file: YamlFile) => Harness): Harness {
  const file = YamlFile.read(source);
  const {
    extends: baseName,
    reads_solution: readsSolution,
    auxiliary_models,
    from_home,
    include_ignored: wanted = [],
    network,
    host_env,
    ...own
  } = file.parse(harnessFile);
  const folder = dirname(source);
  const name = nameField.safeParse(basename(folder));
  if (!name.success) throw file.errorAt([], `rename its folder: ${name.error.issues[0]?.message}.`);

  const base = baseName === undefined ? undefined : findBase(baseName, file);
  if (own.run && own.agent) throw file.errorAt(["agent"], "cannot go with `run`. Keep one of the two.");
  const run = own.agent ? "" : (own.run ?? base?.run);
  if (run === undefined) throw file.errorAt(["run"], "is missing. Add the command that starts the agent, or `agent`.");
  const agent = own.agent ? { ...own.agent, definedIn: source, codePath: "" } : run ? undefined : base?.agent;
  const hasOwnLocks = Boolean(own.install ?? own.agent);

  const locks = hasOwnLocks ? LOCK_FILES.filter((lock) => existsSync(resolve(folder, lock))) : [];
  // Many people have git ignore every lock file.
  const entries = filesBeside(file, [...wanted, ...locks], { ...own, run });
  const isLock = (entry: FileEntry) => locks.includes(entry.path);
  const files = [...(base?.files ?? []), ...withUnixScripts(entries.filter((entry) => !isLock(entry)))];
  return {
    api: "openai-chat",
    needs: [],
    ...base,
    ...own,
    ...readAccess({ network, host_env }, base),
    name: name.data,
    source,
    run,
    agent,
    tags: { ...base?.tags, ...own.tags },
    env: { ...base?.env, ...own.env },
    auxiliaryModels: auxiliary_models ?? base?.auxiliaryModels,
    fromHome: from_home ?? base?.fromHome,
    readsSolution: readsSolution ?? base?.readsSolution ?? false,
    files: [...new Map(files.map((entry) => [entry.path, entry])).values()],
    // A variant that only changes settings shares its base's locks, and so its image.
    locks: hasOwnLocks ? entries.filter(isLock) : (base?.locks ?? []),
    lockFolder: hasOwnLocks || !base ? folder : base.lockFolder,
  };
}

type Uses = Pick<Harness, "run" | "install"> & { agent?: Agent };

function filesBeside(file: YamlFile, wanted: string[], uses: Uses): FileEntry[] {
  const folder = dirname(file.path);
  const include = (path: string) => path !== basename(file.path) && !isLeftover(path);
  // An installed package holds nothing of the user's, and is not subject to the rules of the repository around it.
  if (isWithin(assetPath("harnesses"), realOf(folder)) && !existsSync(assetPath(".git")))
    return listFiles(folder, include);
  try {
    const { files, ignored } = listUnignored(folder, { top: realOf(resolve(folder, "../..")), wanted, include });
    const { run, agent, install } = uses;
    const variables = ["MATRIX_HARNESS_DIR", ...(agent && !isElsewhere(agent) ? ["MATRIX_AGENT_DIR"] : [])];
    requireNoneNamed(ignored, variables, [run, agent?.target, agent?.start, install?.warm]);
    return files;
  } catch (error) {
    throw error instanceof InputError ? file.errorAt([], error.message) : error;
  }
}
