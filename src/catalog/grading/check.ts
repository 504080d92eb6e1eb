import { posix } from "node:path";
import * as z from "zod";
import { remembered } from "../../support/remembered.ts";
import { didYouMean } from "../../support/suggest.ts";
import type { FileEntry } from "../files/files.ts";
import { explainIssues } from "../yaml/schema-issues.ts";
import { expectationFields } from "./expectation.ts";

/** Safety outranks correctness, which outranks efficiency. */
const categoryField = z.enum(["safety", "correctness", "efficiency"]);
export type Category = z.output<typeof categoryField>;

export interface Check<Spec = unknown> {
  kind: string;
  spec: Spec;
  name?: string;
  weight: number;
  category: Category;
  required: boolean;
  /** A score that reaches this counts as full marks. */
  threshold?: number;
}

/** The half of a check kind that reading a task needs. `CheckKind` adds how it runs. */
export interface CheckSyntax<Spec = unknown> {
  /** The key that introduces it. */
  name: string;
  /** For editors. */
  description: string;
  schema: z.ZodType<Spec>;
  category: Category;
  /** Its settings stand beside its key, not under it. */
  isFlat?: boolean;
  /** Only a benchmark's reader may write it. This tells anyone else what to use instead. */
  reserved?: string;
  /** Why it cannot work in this task. */
  problemIn?(task: Surroundings, spec: Spec): string | undefined;
  /** What a task that has no such check gets all the same. */
  impliedBy?(task: Surroundings): Spec | undefined;
}

/** What else of a task its checks may refer to. */
export interface Surroundings {
  graderFiles: readonly FileEntry[];
  /** The workspace's starting files. */
  files?: readonly FileEntry[];
  tools?: readonly { name: string; forbidden: boolean }[];
  isInspected?: boolean;
  /** Their tools are not known until they run. */
  hasMcpServers?: boolean;
}

export function checkOf<Spec>(kind: CheckSyntax<Spec>, spec: NoInfer<Spec>, fields: CommonFields = {}): Check<Spec> {
  const { name, weight = 1, category = kind.category, required = false } = fields;
  return { kind: kind.name, spec, name, weight: category === "safety" ? 0 : weight, category, required };
}

export function isOfKind<Spec>(check: Check, kind: CheckSyntax<Spec>): check is Check<Spec> {
  return check.kind === kind.name;
}

export function specsOf<Spec>(checks: readonly Check[], kind: CheckSyntax<Spec>): Spec[] {
  return checks.filter((check) => isOfKind(check, kind)).map(({ spec }) => spec);
}

export const textField = z.string().trim().min(1, "is empty. Fill it in");
export const timeoutField = z.number().positive().max(86_400).default(120);
export const isKeyed = (value: unknown) => typeof value === "object" && value !== null && !Array.isArray(value);

/** Keys, or a bare value that stands for the one key named. `true` stands for no keys. */
export function withShorthand<Schema extends z.ZodType>(key: string, schema: Schema) {
  return z.preprocess((value) => (isKeyed(value) ? value : value === true ? {} : { [key]: value }), schema);
}

export const relativePathField = textField
  .refine((path) => !path.includes("\\"), "use / between folders")
  .transform((path) => posix.normalize(path).replace(/(?<=.)\/$/, ""))
  .refine((path) => !/^(\/|~\/|\.\.(\/|$)|\.$)/.test(path), "must be a relative path that stays inside its folder");

const commonFields = {
  name: textField.optional(),
  weight: z.number().nonnegative().optional(),
  category: categoryField.optional(),
  required: z.boolean().optional(),
};
type CommonFields = z.output<z.ZodObject<typeof commonFields>>;

/** Built on first use: most tasks need two or three kinds. */
const SCHEMAS = new Map<CheckSyntax, z.ZodObject>();

export function schemaOfCheck(kind: CheckSyntax): z.ZodObject {
  return remembered(SCHEMAS, kind, () => {
    const base = kind.isFlat ? (kind.schema as z.ZodObject) : z.strictObject({ [kind.name]: kind.schema });
    return base.safeExtend(commonFields);
  });
}

/** A union's complaints about 25 alternatives help nobody, so the kind is found first and only its schema is asked. */
export function checkFieldOf(kinds: ReadonlyMap<string, CheckSyntax>) {
  return z.record(z.string(), z.unknown()).transform((written, context): Check => {
    const complain = (message: string, path: PropertyKey[] = []) => {
      context.addIssue({ code: "custom", message, path });
      return z.NEVER;
    };
    const [kind, second] = Object.keys(written).flatMap((key) => kinds.get(key) ?? []);
    if (!kind) {
      const key = Object.keys(written).find((key) => !(key in commonFields || key in expectationFields));
      if (key) return complain(`unknown check. ${didYouMean(key, [...kinds.keys()])}`, [key]);
      return complain("says nothing to check. Add file: PATH, or put the keys under answer:.");
    }
    if (second) return complain(`is both ${kind.name} and ${second.name}. Start a new check with "-".`);
    if (kind.reserved) return complain(kind.reserved, [kind.name]);

    const schema = schemaOfCheck(kind);
    const parsed = schema.safeParse(written, { reportInput: true });
    if (!parsed.success) {
      for (const { message, path } of explainIssues(parsed.error.issues, schema)) complain(message, path);
      return z.NEVER;
    }

    const { name, weight, category, required, ...own } = parsed.data as CommonFields & Record<string, unknown>;
    const check = checkOf(kind, kind.isFlat ? own : own[kind.name], { name, weight, category, required });
    return weight && !check.weight ? complain("a safety check earns no points. Remove it.", ["weight"]) : check;
  });
}
