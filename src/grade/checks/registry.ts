import { BENCHMARKS } from "../../benchmarks/index.ts";
import type { Check } from "../../catalog/grading/check.ts";
import type { Grading } from "../../catalog/grading/grading.ts";
import { CUSTOM } from "../custom/check.ts";
import { REWARD } from "../reward.ts";
import { SCRIPT } from "../script/run-script.ts";
import { CONTENT_KINDS } from "./content.ts";
import { EFFICIENCY_KINDS } from "./efficiency.ts";
import { GROUNDING_KINDS } from "./grounding.ts";
import type { CheckKind } from "./kind.ts";
import { SAFETY_KINDS } from "./safety.ts";
import { TOOL_USE_KINDS } from "./tool-use.ts";

const KINDS: CheckKind[] = [
  ...CONTENT_KINDS,
  SCRIPT,
  CUSTOM,
  REWARD,
  ...TOOL_USE_KINDS,
  ...GROUNDING_KINDS,
  ...EFFICIENCY_KINDS,
  ...SAFETY_KINDS,
  ...BENCHMARKS.flatMap(({ checks = [] }) => checks),
];

/** Every kind of check, by the key that introduces it. */
export const CHECK_KINDS: ReadonlyMap<string, CheckKind> = new Map(KINDS.map((kind) => [kind.name, kind]));

export function kindOf(check: Check): CheckKind {
  const kind = CHECK_KINDS.get(check.kind);
  if (!kind) throw new Error(`the kind of check "${check.kind}" is not registered`);
  return kind;
}

export function needsSandbox({ checks }: Grading): boolean {
  return checks.some((check) => kindOf(check).needsSandbox);
}
