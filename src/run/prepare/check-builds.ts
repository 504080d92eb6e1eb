import type { Harness } from "../../catalog/harnesses/harness.ts";
import { imagesOf } from "../../catalog/tasks/dockerfile.ts";
import type { Task } from "../../catalog/tasks/task.ts";
import type { AfterBuild, BuildSubject, ImageSource } from "../../sandbox/sandbox.ts";
import { unlessAborted } from "../../support/abort.ts";

/** Refuses, before any unit starts, work whose images need a network that their builds are not granted. */
export async function checkBuilds(
  images: ImageSource,
  work: readonly { task: Task; harness?: Harness }[],
  signal = new AbortController().signal,
  afterBuild?: AfterBuild,
): Promise<void> {
  const subjects = new Map<object, BuildSubject>();
  for (const harness of new Set(work.map(({ harness }) => harness))) {
    if (harness?.install) subjects.set(harness, { source: harness.source, harness });
  }
  for (const task of new Set(work.map(({ task }) => task))) {
    for (const image of imagesOf(task)) {
      if (image && "context" in image) subjects.set(image, { source: task.source, image });
    }
  }
  const checked = Promise.resolve(images.checkBuilds?.([...subjects.values()], signal, afterBuild));
  await unlessAborted(checked, signal).catch((error) => {
    if (!signal.aborted) throw error;
  });
}
