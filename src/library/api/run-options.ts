import * as z from "zod";
import { hostField } from "../../catalog/access/access.ts";
import { variableNameField } from "../../catalog/yaml/fields.ts";
import type { CheckFunction } from "../../grade/custom/types.ts";
import { searchEngine } from "../../plan/search-engine.ts";
import type { RunRequest } from "../../run/prepare/prepare.ts";
import { SANDBOX_KINDS } from "../../sandbox/settings.ts";
import { conditions, type FieldsFor, names, project } from "./options.ts";
import type { LoadOptions, PlanOptions, RunOptions, SandboxOptions } from "./types.ts";

const name = z.string().min(1).optional();
const list = z.array(z.string()).optional();

export const sandboxOptions = z.strictObject({
  kind: z.enum(SANDBOX_KINDS).optional(),
  runtime: name,
  kubeContext: name,
  namespace: name,
  registry: name,
  imagePullSecret: name,
  preparedImages: name,
  nodeSelector: list,
  tolerations: list,
} satisfies FieldsFor<SandboxOptions>);

const count = z.int().positive().optional();
const isFunction = (value: unknown) => typeof value === "function";
const distinct = (items: string[]) => [...new Set(items)];

const customCheck = z.preprocess(
  (value) => (isFunction(value) ? { check: value } : value),
  z
    .strictObject({ check: z.custom<CheckFunction>(isFunction, "expected a function"), version: z.string().optional() })
    .refine(
      ({ check, version }) => version || !String(check).endsWith("{ [native code] }"),
      "a bound function has no source to fingerprint. Write { check, version }",
    ),
);

export const loadOptions = z.strictObject({
  project,
  models: names,
  harnesses: names,
  tasks: names,
  where: conditions,
} satisfies FieldsFor<LoadOptions>);

/** An option that `matrix run` gains does not compile until it has a line here, and one in `PlanOptions`. */
const request = {
  ...loadOptions.shape,
  name: z.string().optional(),
  repeats: count,
  judge: z.union([names, z.literal(false)], "expected a list of models, or false").optional(),
  pilot: count,
  shard: z.string().optional(),
  afresh: z.boolean().optional(),
  concurrency: count,
  sandbox: sandboxOptions.optional(),
  maxCost: z.number().positive().optional(),
  untilDecided: z.union([z.string().min(1), z.literal(true)], "expected a baseline's name, or true").optional(),
  allowNetwork: z.array(hostField.toLowerCase()).min(1).transform(distinct).optional(),
  allowEnv: z.array(variableNameField).min(1).transform(distinct).optional(),
  allowRead: z.array(z.string().min(1)).min(1).optional(),
  allowBuildNetwork: z.boolean().optional(),
  trustBuilds: z.boolean().optional(),
  sealed: z.boolean().optional(),
  webFetch: z.boolean().optional(),
  webSearch: z.string().transform(searchEngine).optional(),
  webCache: z.boolean().optional(),
  customChecks: z.record(z.string(), customCheck).optional(),
} satisfies FieldsFor<RunRequest> & FieldsFor<PlanOptions>;

export const runOptions = z
  .strictObject({
    ...request,
    signal: z.instanceof(AbortSignal).optional(),
    onEvent: z.custom<RunOptions["onEvent"]>(isFunction, "expected a function").optional(),
  } satisfies FieldsFor<RunOptions>)
  .refine(
    ({ sealed, allowNetwork, webFetch, webSearch, webCache }) =>
      !(sealed && (allowNetwork || webFetch || webSearch || webCache)),
    "sealed cannot go with allowNetwork, webFetch, webSearch or webCache. Keep one",
  );
