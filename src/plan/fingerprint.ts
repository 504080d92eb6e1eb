import { digestOfFiles } from "../catalog/files/files.ts";
import { needsJudge } from "../catalog/grading/grading.ts";
import type { Harness } from "../catalog/harnesses/harness.ts";
import { keylessEntry } from "../catalog/models/credentials.ts";
import type { Model } from "../catalog/models/model.ts";
import type { Task, TaskImage, TaskStep } from "../catalog/tasks/task.ts";
import { digestOf } from "../support/digest.ts";
import { remembered } from "../support/remembered.ts";

// Each digest leaves out what cannot change a score and takes in all the rest, so a new field counts by default.

export function modelDigest(model: Model): string {
  const unscored = new Set([
    "name",
    "default",
    "tags",
    "price",
    "provider",
    "facts",
    "api_key_env",
    "concurrency",
    "retries",
    "timeout",
    "requests_per_minute",
    "tokens_per_minute",
  ]);
  const defined = { ...keylessEntry(model), images: model.images || model.facts?.images === false };
  return digestOf(Object.fromEntries(Object.entries(defined).filter(([key]) => !unscored.has(key))));
}

export function harnessDigest(harness: Harness, auxiliaries: readonly Model[] = []): string {
  const { name, source, description, default: _, tags, files, locks, lockFolder, agent, ...behaviour } = harness;
  return digestOf({
    ...behaviour,
    agent: agent && { ...agent, definedIn: undefined, hostFolder: undefined, guardedSource: undefined },
    files: digestOfFiles(files),
    locks: digestOfFiles(locks),
    auxiliaries: auxiliaries.map(modelDigest),
  });
}

/** Of what the agent meets. Grading has a digest of its own, because it can be redone without the agent. */
export function taskDigest(task: Task): string {
  return digestOf(behaviourOf(task));
}

/** The same for each field, over the task and its steps, to name what has changed. What a run granted is left out. */
export function partDigests({
  digest,
  gradingDigest,
  ...task
}: Task & { digest?: string; gradingDigest?: string }): Record<string, string> {
  const { steps = [], ...whole } = behaviourOf({ ...task, tools: task.tools?.filter(({ web }) => !web) ?? [] });
  const fields = [whole, ...steps].flatMap(({ inspection, ...work }) =>
    Object.entries({ ...work, access: undefined, inspection: inspection && { ...inspection, access: undefined } }),
  );
  const parts = Map.groupBy(
    fields.filter(([, value]) => value !== undefined),
    ([name]) => name,
  );
  return Object.fromEntries([...parts].map(([name, values]) => [name, digestOf(values)]));
}

function behaviourOf(task: Task) {
  const { id, source, address, tags, defects, grading, environment, steps, ...behaviour } = task;
  const services = environment.services?.map(withImageDigest);
  const volumes = environment.volumes?.map((volume) => ({
    ...volume,
    files: volume.files && digestOfFiles(volume.files),
  }));
  const boundFiles = environment.boundFiles?.map((bound) => ({ ...bound, file: digestOfFiles([bound.file]) }));
  const { leastDiskMb, ...resources } = environment.resources;
  return {
    ...withFileDigests(behaviour),
    environment: { ...withImageDigest(environment), resources, services, volumes, boundFiles },
    steps: steps?.map(withFileDigests),
  };
}

function withFileDigests(work: Pick<TaskStep, "files" | "solution" | "inspection">) {
  const { files = [], solution, inspection } = work;
  const apart = inspection?.apart && withImageDigest(inspection.apart);
  return {
    ...work,
    files: digestOfFiles(files),
    solution: digestOfFiles(solution),
    inspection: inspection && { ...inspection, files: digestOfFiles(inspection.files), apart },
  };
}

/** A whole benchmark may share one image. */
const CONTEXT_DIGESTS = new WeakMap<TaskImage, string>();

function withImageDigest(holder: { image?: TaskImage }) {
  const { image } = holder;
  if (!image || !("context" in image)) return { ...holder, image };
  return { ...holder, image: remembered(CONTEXT_DIGESTS, image, () => digestOfFiles(image.context)) };
}

export function gradingDigest({ grading }: Task, judges: readonly Model[]): string {
  return digestOf({
    ...grading,
    files: digestOfFiles(grading.files),
    judges: needsJudge(grading) ? judges.map(modelDigest) : [],
  });
}
