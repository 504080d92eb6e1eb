import { randomUUID } from "node:crypto";
import { filesUnder } from "../../src/catalog/files/files.ts";
import { DEFAULT_RESOURCES, type Resources } from "../../src/catalog/tasks/task.ts";
import type { Sandbox, SandboxBackend, SandboxImage, SandboxSpec } from "../../src/sandbox/sandbox.ts";

/** A back end, and what only its engine or cluster can see and do. */
export interface Target {
  open(owner: string): Promise<SandboxBackend>;
  /** How many containers or Pods the owner has, in any state. */
  count(owner: string): Promise<number>;
  /** Ends the owner's one sandbox, as an operator or an eviction would. */
  kill(owner: string): Promise<void>;
  /** Makes what a runner that was killed during a start would leave. */
  abandon(owner: string, image: SandboxImage): Promise<void>;
  /** What points `matrix run` at it. */
  cli?: { args?: string[]; env?: Record<string, string> };
  /** Each limit that it cannot impose on one sandbox, with the reason. The report names them. */
  cannotLimit?: Partial<Record<Limit, string>>;
}

export type Limit = "processes" | "memory" | "cpus";

interface StartOptions extends Omit<SandboxSpec, "resources" | "image"> {
  resources?: Partial<Resources>;
  image?: Partial<SandboxImage>;
}

export type Subject = Awaited<ReturnType<typeof subjectOf>>;

export async function subjectOf(target: Target) {
  const owner = randomUUID();
  const backend = await target.open(owner);
  const image = await backend.images.sandboxImage(undefined);
  return {
    target,
    owner,
    backend,
    image,
    /** A sandbox with an empty /work. */
    async start(options: StartOptions = {}): Promise<Sandbox> {
      const resources = { ...DEFAULT_RESOURCES, ...options.resources };
      const sandbox = await backend.start({ ...options, image: { ...image, ...options.image }, resources });
      for (const one of [sandbox, ...sandbox.sidecars]) await one.upload(filesUnder("/work", []), ["/work"]);
      return sandbox;
    },
    /** The options of a test that rests on a limit. */
    needs(limit: Limit) {
      const reason = target.cannotLimit?.[limit];
      return { skip: reason && `declared to have no limit on ${limit}: ${reason}` };
    },
  };
}

export const bash = (sandbox: Sandbox, script: string, stop?: AbortSignal) =>
  sandbox.run({ argv: ["bash", "-c", script], cwd: "/work" }, stop);

export const printed = async (sandbox: Sandbox, script: string) => (await bash(sandbox, script)).stdout.text.trim();
