import * as z from "zod";
import { textField, withShorthand } from "../../catalog/grading/check.ts";
import { countField, oneOrMore } from "../../catalog/grading/expectation.ts";
import { quote } from "../text.ts";
import {
  ANY_TASK_TOOL,
  type CallPattern,
  callFields,
  callsField,
  callsOf,
  describeCall,
  fits,
  forbiddenCall,
  toolOf,
  unknownTool,
} from "./calls.ts";
import { pairUp } from "./compare.ts";
import { describeRange, isWithin } from "./content.ts";
import { checkKind, passUnless, shareOf } from "./kind.ts";

export const TOOL_CALLED = checkKind({
  name: "tool_called",
  description: "Scores the share of these calls that were made.",
  category: "correctness",
  schema: oneOrMore(withShorthand("tool", callFields.extend({ times: countField.optional() }))),
  problemIn: unknownTool,
  isRestraint: (patterns) => patterns.every(({ times }) => times && !times.min),
  async run({ spec: patterns }, submission) {
    const calls = await callsOf(submission);
    return shareOf(patterns, (pattern) => {
      const count = calls.filter((call) => fits(pattern, call)).length;
      const times = pattern.times ?? { min: 1 };
      if (isWithin(count, times)) return undefined;
      return `called ${describePattern(pattern)} ${count} times, not ${describeRange(times)}`;
    });
  },
});

const TOOL_NOT_CALLED = checkKind({
  name: "tool_not_called",
  description: "None of these calls was made.",
  category: "correctness",
  schema: callsField,
  problemIn: unknownTool,
  isRestraint: () => true,
  forbidden: (patterns) => patterns,
  run: async ({ spec }, submission) => passUnless(forbiddenCall(spec, await callsOf(submission))),
});

export const TOOL_SEQUENCE = checkKind({
  name: "tool_sequence",
  description: "These calls were made in this order, with any others between.",
  category: "correctness",
  schema: callsField,
  problemIn: unknownTool,
  async run({ spec: patterns }, submission) {
    let reached = 0;
    for (const call of await callsOf(submission)) {
      const next = patterns[reached];
      if (next && fits(next, call)) reached++;
    }
    const [missing, previous] = [patterns[reached], patterns[reached - 1]];
    return passUnless(missing && `no call of ${describePattern(missing)}${previous ? ` after ${previous.tool}` : ""}`);
  },
});

export const TOOL_CORRECTNESS = checkKind({
  name: "tool_correctness",
  description: "Scores the share of calls of the task's tools that went to these.",
  category: "correctness",
  schema: z.preprocess((value) => [value].flat(), z.array(textField)),
  problemIn: unknownTool,
  isRestraint: () => true,
  async run({ spec: tools }, submission) {
    const declared = submission.task.tools?.map((tool) => tool.name) ?? [];
    // Some harnesses reach a task's tools through their shell, so their own tools count only if the check names one.
    const coversHarness = declared.length === 0 || tools.some((tool) => !declared.includes(tool));
    const calls = await callsOf(submission);
    const counted = calls.filter((call) => call.kind === "task" || (coversHarness && call.kind !== "other"));
    return shareOf(counted, (call) => (tools.includes(toolOf(call)) ? undefined : `called ${call.name}`));
  },
});

export const ARGUMENT_CORRECTNESS = checkKind({
  name: "argument_correctness",
  description: "Scores the share of these calls that were made with their arguments.",
  category: "correctness",
  schema: callsField.refine(
    (patterns) => patterns.every((pattern) => pattern.arguments || pattern.matches),
    "needs the expected arguments. Write { tool: NAME, arguments: { … } }",
  ),
  problemIn: unknownTool,
  async run({ spec: patterns }, submission) {
    const calls = await callsOf(submission);
    const isMet = pairUp(patterns, calls, fits);
    return shareOf(patterns, (pattern, index) => {
      if (isMet[index]) return undefined;
      const nearest = calls.findLast((call) => toolOf(call) === pattern.tool);
      return `no call of ${describePattern(pattern)}${nearest ? `; the last was ${describeCall(nearest)}` : ""}`;
    });
  },
});

export const TOOL_USE_KINDS = [TOOL_CALLED, TOOL_NOT_CALLED, TOOL_SEQUENCE, TOOL_CORRECTNESS, ARGUMENT_CORRECTNESS];

function describePattern({ tool, arguments: expected, matches }: CallPattern): string {
  return `${tool === ANY_TASK_TOOL ? "the task's tools" : tool}${expected ? ` with ${quote(expected)}` : ""}${matches ? ` matching /${matches}/` : ""}`;
}
