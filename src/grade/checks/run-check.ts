import { checkGaiaAnswer } from "../../benchmarks/gaia/check.ts";
import { type Check, isSafetyCheck } from "../../catalog/grading/check.ts";
import { totalUsage } from "../../gateway/record/usage.ts";
import { argumentCorrectness, callsOf, forbiddenCall, toolCalled, toolCorrectness, toolSequence } from "./calls.ts";
import { checkAnswer, checkFields, checkFile } from "./content.ts";
import { loopAvoidance, retryDiscipline, withinBudget } from "./efficiency.ts";
import { type Finding, passUnless, type Submission } from "./finding.ts";
import { contradictionDetection, factualConsistency, outputGrounding, sourceCitation } from "./grounding.ts";
import { checkSafety } from "./safety.ts";

/** Runs a check that needs no sandbox. */
export async function runCheck(
  check: Exclude<Check, { kind: "script" | "custom" | "reward" | "swe_bench" | "webarena" }>,
  submission: Submission,
): Promise<Finding> {
  if (isSafetyCheck(check)) return checkSafety(check, submission);
  const calls = () => callsOf(submission);
  const steps = async () => (await submission.trajectory()).steps;
  const usage = async () => totalUsage((await steps()).map((step) => step.usage));

  switch (check.kind) {
    case "file":
      return checkFile(check, submission);
    case "answer":
      return checkAnswer(check.spec, submission);
    case "gaia_answer":
      return checkGaiaAnswer(check.spec, submission.rawAnswer);
    case "schema_validity":
      return checkAnswer({ schema: check.spec }, submission);
    case "field_correctness":
      return checkFields(check.spec, submission);
    case "tool_called":
      return toolCalled(check.spec, await calls());
    case "tool_not_called":
      return passUnless(forbiddenCall(check.spec, await calls()));
    case "tool_sequence":
      return toolSequence(check.spec, await calls());
    case "tool_correctness":
      return toolCorrectness(check.spec, await calls(), submission.task.tools?.map((tool) => tool.name) ?? []);
    case "argument_correctness":
      return argumentCorrectness(check.spec, await calls());
    case "factual_consistency":
      return factualConsistency(check.spec, await calls(), submission);
    case "output_grounding":
      return outputGrounding(check.spec, await calls(), submission);
    case "source_citation":
      return sourceCitation(check.spec, await calls(), submission);
    case "contradiction_detection":
      return contradictionDetection(check.spec, await calls(), submission);
    case "retry_discipline":
      return retryDiscipline(check.spec, await calls());
    case "loop_avoidance":
      return loopAvoidance(check.spec, await calls());
    case "step_efficiency":
      return withinBudget((await steps()).filter((step) => step.thread === 0).length, check.spec, "steps");
    case "cost_budget_adherence":
      return withinBudget((await usage()).costUsd, check.spec, "dollars");
    case "token_budget_adherence": {
      const { inputTokens, outputTokens } = await usage();
      const tokens = inputTokens === null || outputTokens === null ? null : inputTokens + outputTokens;
      return withinBudget(tokens, check.spec, "tokens");
    }
  }
}
