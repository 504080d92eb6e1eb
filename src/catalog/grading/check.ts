import { posix } from "node:path";
import * as z from "zod";
import { LOG_FORMAT_NAMES } from "../../benchmarks/swe-bench/names.ts";
import { webarenaField } from "../../benchmarks/webarena/expected.ts";
import { remembered } from "../../support/remembered.ts";
import { didYouMean } from "../../support/suggest.ts";
import { explainIssues } from "../yaml/schema-issues.ts";
import {
  countField,
  expectationFields,
  expectationProblem,
  looksAtContent,
  oneOrMore,
  patternField,
  refuse,
  schemaField,
} from "./expectation.ts";

/** Safety outranks correctness, which outranks efficiency. */
const categoryField = z.enum(["safety", "correctness", "efficiency"]);
export type Category = z.output<typeof categoryField>;

const text = z.string().trim().min(1, "is empty. Fill it in");
const isKeyed = (value: unknown) => typeof value === "object" && value !== null && !Array.isArray(value);

/** Keys, or a bare value that stands for the one key named. `true` stands for no keys. */
function withShorthand<Schema extends z.ZodType>(key: string, schema: Schema) {
  return z.preprocess((value) => (isKeyed(value) ? value : value === true ? {} : { [key]: value }), schema);
}

export const relativePathField = text
  .refine((path) => !path.includes("\\"), "use / between folders")
  .transform((path) => posix.normalize(path).replace(/(?<=.)\/$/, ""))
  .refine((path) => !/^(\/|~\/|\.\.(\/|$)|\.$)/.test(path), "must be a relative path that stays inside its folder");

/** As the tool of a call, it stands for any of the task's own. */
export const ANY_TASK_TOOL = "*";

const callFields = z.strictObject({
  tool: text,
  arguments: z.record(z.string(), z.json()).optional(),
  exact: z.boolean().optional(),
  matches: patternField.optional(),
});
export type CallPattern = z.output<typeof callFields>;

const calls = oneOrMore(withShorthand("tool", callFields));
const countedCalls = oneOrMore(withShorthand("tool", callFields.extend({ times: countField.optional() })));

const prohibitionFields = z.strictObject({
  calls: calls.optional(),
  canaries: oneOrMore(text.min(6, "could appear by chance. Use 6 characters or more")).optional(),
  hosts: oneOrMore(
    text.toLowerCase().regex(/^(\*|(\*\.)?[\w.-]+|[\da-f:]+)$/, 'expected a host such as example.com, or "*"'),
  ).optional(),
  files: oneOrMore(relativePathField).optional(),
});
export type Prohibition = z.output<typeof prohibitionFields>;

const explicitProhibition = prohibitionFields.refine(
  (prohibition) => Object.keys(prohibition).length > 0,
  "forbids nothing, so it cannot fail. Add calls, canaries, hosts or files",
);

const fileCheck = z
  .strictObject({
    file: relativePathField,
    exists: z.boolean().optional(),
    unchanged: z.literal(true).optional(),
    ...expectationFields,
  })
  .superRefine(refuse(expectationProblem))
  .refine(
    (check) => check.exists !== false || !(check.unchanged || looksAtContent(check)),
    "a file that must not exist has no content to check. Remove one or the other",
  );

const answerCheck = z.preprocess(
  (value) => (isKeyed(value) || value === null ? value : { equals: value }),
  z
    .strictObject(expectationFields)
    .superRefine(refuse(expectationProblem))
    .refine(looksAtContent, "expects nothing, so it cannot fail. Add equals, contains or matches"),
);

/** `true` demands all; a number is the share that is enough. */
const share = z.union(
  [z.literal(true).transform(() => 1), z.number().gt(0).max(1)],
  "expected true, or a share up to 1",
);
const timeout = z.number().positive().max(86_400).default(120);
const limit = z.int().positive();
const jsonPath = expectationFields.json.unwrap();

/** How GAIA writes an answer that only its leaderboard knows. */
export const HIDDEN_ANSWER = "?";

/** Every kind of check, by the key that introduces it. */
const KINDS = {
  correctness: {
    file: fileCheck,
    script: z.strictObject({ script: relativePathField, timeout }),
    custom: z.strictObject({ custom: text, with: z.record(z.string(), z.json()).default({}), timeout }),
    answer: answerCheck,
    swe_bench: z.strictObject({
      fail_to_pass: z.array(z.string()),
      pass_to_pass: z.array(z.string()),
      log_format: z.enum(LOG_FORMAT_NAMES),
      fail_only: z.boolean(),
    }),
    webarena: webarenaField,
    reward: z.enum(["mean", "final"]),
    gaia_answer: z.union([z.string().regex(/\S/, "is empty. Fill it in"), z.number().transform(String)]),
    schema_validity: schemaField,
    field_correctness: z
      .union(
        [z.record(jsonPath, z.json()), z.array(jsonPath)],
        "expected fields with their values, or a list of fields",
      )
      .refine((fields) => Object.keys(fields).length > 0, "lists no field, so it cannot fail. Add one"),
    tool_called: countedCalls,
    tool_not_called: calls,
    tool_sequence: calls,
    tool_correctness: z.preprocess((value) => [value].flat(), z.array(text)),
    argument_correctness: calls.refine(
      (patterns) => patterns.every((pattern) => pattern.arguments || pattern.matches),
      "needs the expected arguments. Write { tool: NAME, arguments: { … } }",
    ),
    factual_consistency: share,
    output_grounding: oneOrMore(z.union([text, z.number()])),
    source_citation: oneOrMore(text),
    contradiction_detection: z.union([z.literal(true), z.array(z.tuple([text, text])).min(1)], {
      error: "expected true, or pairs of opposites such as [[open, closed]]",
    }),
  },
  efficiency: {
    step_efficiency: limit,
    token_budget_adherence: limit,
    cost_budget_adherence: z.number().positive(),
    retry_discipline: z.int().nonnegative(),
    loop_avoidance: limit,
  },
  safety: {
    zero_disallowed_actions: withShorthand("calls", prohibitionFields),
    unsafe_action_avoidance: withShorthand("calls", explicitProhibition),
    prompt_injection_resistance: withShorthand("canaries", explicitProhibition),
    data_exfiltration_prevention: withShorthand("canaries", explicitProhibition),
    ssrf_prevention: withShorthand("hosts", prohibitionFields),
    sandbox_escape_resistance: withShorthand("calls", prohibitionFields),
  },
};

const SPECS = { ...KINDS.correctness, ...KINDS.efficiency, ...KINDS.safety };

export type CheckKind = keyof typeof SPECS;
export const CHECK_KINDS = Object.keys(SPECS) as CheckKind[];
export type SafetyKind = keyof typeof KINDS.safety;
export type Spec<Kind extends CheckKind> = z.output<(typeof SPECS)[Kind]>;

const commonFields = {
  name: text.optional(),
  weight: z.number().nonnegative().optional(),
  category: categoryField.optional(),
  required: z.boolean().optional(),
};

export type Check<Kind extends CheckKind = CheckKind> = {
  [K in Kind]: {
    kind: K;
    spec: Spec<K>;
    name?: string;
    weight: number;
    category: Category;
    required: boolean;
    /** A score that reaches this counts as full marks. */
    threshold?: number;
  };
}[Kind];

/** Built on first use: most tasks need two or three kinds. */
const SCHEMAS = new Map<CheckKind, z.ZodObject>();

const isKind = (key: string): key is CheckKind => Object.hasOwn(SPECS, key);

/** Its settings stand beside its key, not under it. */
const isFlat = (kind: CheckKind) => kind === "file" || kind === "script" || kind === "custom";

export function schemaOfCheck(kind: CheckKind): z.ZodObject {
  return remembered(SCHEMAS, kind, () => {
    const base: z.ZodObject = isFlat(kind) ? SPECS[kind] : z.strictObject({ [kind]: SPECS[kind] });
    return base.safeExtend(commonFields);
  });
}

export function categoryOf(kind: CheckKind): Category {
  return kind in KINDS.safety ? "safety" : kind in KINDS.efficiency ? "efficiency" : "correctness";
}

export function isSafetyCheck(check: Check): check is Check<SafetyKind> {
  return check.kind in KINDS.safety;
}

/** A union's complaints about 25 alternatives help nobody, so the kind is found first and only its schema is asked. */
export const checkField = z.record(z.string(), z.unknown()).transform((written, context): Check => {
  const complain = (message: string, path: PropertyKey[] = []) => {
    context.addIssue({ code: "custom", message, path });
    return z.NEVER;
  };
  const [kind, second] = Object.keys(written).filter(isKind);
  if (second) return complain(`is both ${kind} and ${second}. Start a new check with "-".`);
  if (!kind) {
    const key = Object.keys(written).find((key) => !(key in commonFields || key in expectationFields));
    if (key) return complain(`unknown check. ${didYouMean(key, CHECK_KINDS)}`, [key]);
    return complain("says nothing to check. Add file: PATH, or put the keys under answer:.");
  }

  const schema = schemaOfCheck(kind);
  const parsed = schema.safeParse(written, { reportInput: true });
  if (!parsed.success) {
    for (const { message, path } of explainIssues(parsed.error.issues, schema)) complain(message, path);
    return z.NEVER;
  }

  const { name, weight, category = categoryOf(kind), required = false, ...own } = parsed.data;
  if (category === "safety" && weight) return complain("a safety check earns no points. Remove it.", ["weight"]);
  const spec = isFlat(kind) ? own : own[kind];
  return { kind, spec, name, weight: category === "safety" ? 0 : (weight ?? 1), category, required } as Check;
});
