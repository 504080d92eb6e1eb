/** Reads a Compose file's volumes, binds and tmpfs mounts. Nothing of the host is ever mounted: a bind is a copy. */
import { posix } from "node:path";
import type { FileEntry } from "../../catalog/files/files.ts";
import type { BoundFile, Environment, Mount, Volume } from "../../catalog/tasks/task.ts";
import { Unsupported } from "./common.ts";
import type { ComposeFile, MountFields } from "./compose-schema.ts";

const MAX_MOUNTS = 128;
/** The folders that Harbor and Terminal-Bench themselves mount in the agent's container. */
const LOG_FOLDER = /^\$\{?(HOST|T_BENCH)_\w*(LOGS|ARTIFACTS)\w*\}?$/;
/** The kernel's folders, the guest's and those above it. */
const RESERVED = /^\/((opt)?$|(proc|sys|dev|opt\/matrix)(\/|$))/;
/** An engine or cluster would read a path with these as more than a path. */
const PLAIN_PATH = /^\/[^\p{Cc}$:,]*$/u;
const VOLUME_NAME = /^\w[\w.-]*$/;

export type Storage = Pick<Environment, "volumes" | "boundFiles">;

export interface StorageSource {
  /** Of the Compose file's folder. */
  files: readonly FileEntry[];
  /** The tests and solutions among them, which no bind gives. */
  hidden?: RegExp;
  mainName: string;
  fill(text: string): string;
}

type Refuse = (problem: string) => Unsupported;

export function readStorage(compose: ComposeFile, source: StorageSource): { storage: Storage; defects: string[] } {
  const { files, mainName, fill } = source;
  const asked = Object.entries(compose.services).flatMap(([name, { volumes, tmpfs }]) =>
    [...volumes, ...tmpfs].flatMap((fields) => (LOG_FOLDER.test(fields.source ?? "") ? [] : { name, fields })),
  );
  if (asked.length > MAX_MOUNTS) throw new Unsupported(`its Compose services have over ${MAX_MOUNTS} volumes`);

  const volumes = new Map<string | Mount, Volume>();
  const boundFiles: BoundFile[] = [];
  const binds: (Mount & { from: string })[] = [];
  for (const { name, fields } of asked) {
    const refuse: Refuse = (problem) => new Unsupported(`its Compose service "${name}" uses volumes, and ${problem}`);
    const mount = mountOf(fields, name === mainName ? undefined : name, fill, refuse);
    const add = (key: string | Mount, kind: Omit<Volume, "mounts"> = {}) =>
      volumes.set(key, { ...kind, mounts: [...(volumes.get(key)?.mounts ?? []), mount] });
    const given = fill(fields.source ?? "");

    if (fields.type === "tmpfs") add(mount, { memory: { bytes: fields.tmpfs?.size, mode: fields.tmpfs?.mode } });
    else if (fields.source === undefined) add(mount);
    else if (fields.type !== "bind" && VOLUME_NAME.test(given)) {
      const { external, driver = "local", driver_opts } = compose.volumes?.[given] ?? {};
      if (external || driver !== "local" || driver_opts) throw refuse(`"${given}" is kept outside the task`);
      add(given, fields.volume?.nocopy ? { files: [] } : {});
    } else {
      const from = ownPathOf(given, fields.source, source, refuse);
      const file = files.find(({ path }) => path === from);
      binds.push({ ...mount, from });
      if (file && file.type !== "directory") boundFiles.push({ ...mount, file });
      else add(`./${from}`, { files: filesIn(from, source) });
    }
  }

  const mounts = [...volumes.values()].flatMap((volume) => volume.mounts);
  requireMountable(mounts, boundFiles);
  return {
    storage: {
      ...(volumes.size > 0 && { volumes: [...volumes.values()] }),
      ...(boundFiles.length > 0 && { boundFiles }),
    },
    defects: unsharedBinds(binds, (from) => !volumes.has(`./${from}`)),
  };
}

function mountOf(fields: MountFields, service: string | undefined, fill: StorageSource["fill"], refuse: Refuse): Mount {
  if (!/^(volume|bind|tmpfs)$/.test(fields.type ?? "volume")) throw refuse(`one has the type ${fields.type}`);
  if (fields.volume?.subpath) throw refuse("one has a subpath");
  const path = posix.normalize(fill(fields.target)).replace(/(.)\/$/, "$1");
  if (!PLAIN_PATH.test(path) || RESERVED.test(path)) throw refuse(`none can be put at ${fields.target}`);
  return { service, path, ...(fields.read_only && { readOnly: true }) };
}

/** A bind's source, from the Compose file's folder, which is itself ".". */
function ownPathOf(given: string, written: string, { files, hidden }: StorageSource, refuse: Refuse): string {
  const from = posix.normalize(given).replace(/\/$/, "");
  if (/^([/~]|$)|[\\:]/.test(given) || /^\.\.(\/|$)/.test(from)) {
    throw refuse(`${written} is not in that file's folder. No sandbox is given a path of the host`);
  }
  const link = files.find(({ type, path }) => type === "link" && isUnder(from, path));
  if (link) throw refuse(`${link.path} is a link. Copy the files there`);
  if (hidden?.test(from)) throw refuse(`${written} must stay hidden until the agent has stopped`);
  return from;
}

/** As in Compose, a folder that is missing is an empty one. */
function filesIn(folder: string, { files, hidden }: StorageSource): FileEntry[] {
  if (folder === ".") return files.filter(({ path }) => !hidden?.test(path));
  const prefix = `${folder}/`;
  return files.flatMap((file) =>
    file.path.startsWith(prefix) ? { ...file, path: file.path.slice(prefix.length) } : [],
  );
}

function requireMountable(mounts: readonly Mount[], boundFiles: readonly Mount[]): void {
  for (const inner of [...mounts, ...boundFiles]) {
    for (const outer of mounts.filter((other) => other !== inner && other.service === inner.service)) {
      if (outer.path === inner.path) throw new Unsupported(`its Compose file puts two volumes at ${outer.path}`);
      // The engine would have to make the inner one's folder before the outer one has its files.
      if (outer.readOnly && mounts.includes(inner) && isUnder(inner.path, outer.path)) {
        throw new Unsupported(`its Compose file puts a volume inside ${outer.path}, which is read-only`);
      }
    }
  }
}

/** Only binds of one whole folder are shared. Others that overlap are separate copies, so a change in one stays there. */
function unsharedBinds(binds: readonly (Mount & { from: string })[], isFile: (from: string) => boolean): string[] {
  const defects = new Set<string>();
  for (const writer of binds.filter(({ readOnly }) => !readOnly)) {
    for (const { from } of binds.filter(({ service }) => service !== writer.service)) {
      const isSame = from === writer.from;
      if (isSame && !isFile(from)) continue;
      if (isSame && !writer.service) {
        throw new Unsupported(`its agent shares the file ${from} with a service, but only a folder can be shared`);
      }
      const common = isUnder(from, writer.from) ? from : isUnder(writer.from, from) && writer.from;
      if (common) defects.add(`its Compose services each get a copy of ${common}, and do not see each other's changes`);
    }
  }
  return [...defects];
}

function isUnder(path: string, folder: string): boolean {
  return folder === "." || path === folder || path.startsWith(`${folder}/`);
}
