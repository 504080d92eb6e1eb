import { z } from "zod";

/** What is built into a harness's prefix. */
export const installField = z.strictObject({
  node: z.string().optional(),
  npm: z.record(z.string(), z.string()).default({}),
  /** A shell command run once at build time, to prove the install and fill its caches. */
  warm: z.string().optional(),
});

export type Install = z.output<typeof installField>;

/** Files beside harness.yaml that pin the install. They go to the build, not to each sandbox. */
export const LOCK_FILES = ["package-lock.json"];
