import { commandTests } from "./commands.ts";
import { fileTests } from "./files.ts";
import { gpuTests } from "./gpus.ts";
import { lifeTests } from "./life.ts";
import { limitTests } from "./limits.ts";
import { networkTests } from "./network.ts";
import { sharedTests } from "./shared.ts";
import { subjectOf, type Target } from "./subject.ts";
import { volumeTests } from "./volumes.ts";

export type { Target } from "./subject.ts";

/** Declares the tests that every back end passes. They take turns, and count on having the owner to themselves. */
export async function conformance(target: Target): Promise<void> {
  const subject = await subjectOf(target);
  for (const declare of [
    commandTests,
    fileTests,
    volumeTests,
    sharedTests,
    networkTests,
    limitTests,
    gpuTests,
    lifeTests,
  ])
    declare(subject);
}
