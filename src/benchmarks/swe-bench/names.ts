/** What the reader of SWE-bench, its grader and its export agree on. */
import * as z from "zod";
import type { CheckSyntax } from "../../catalog/grading/check.ts";

export const SWE_BENCH = "swe-bench";

/** The inspection's output: the agent's diff. */
export const MODEL_PATCH = "model.patch";

/** The grader's files. */
export const EVAL_SCRIPT = "eval.sh";
export const GOLD_PATCH = "gold.patch";
export const TEST_PATCH = "test.patch";

/** The log formats that can be read, each with the names that instances give it after `parse_log_`. */
const LOG_FORMATS = {
  pytest: ["pytest", "astroid", "flask", "marshmallow", "pvlib", "pyvista", "sqlfluff", "xarray"],
  pytest_options: ["pytest_options", "pydicom", "requests", "pylint"],
  pytest_v2: ["pytest_v2", "astropy", "scikit", "sphinx"],
  matplotlib: ["matplotlib"],
  seaborn: ["seaborn"],
  django: ["django"],
  sympy: ["sympy"],
  gotest: ["gotest"],
  cargo: ["cargo"],
};

export type LogFormat = keyof typeof LOG_FORMATS;
export const LOG_FORMAT_NAMES = Object.keys(LOG_FORMATS) as LogFormat[];

export function logFormatOf(parser: string): LogFormat | undefined {
  return LOG_FORMAT_NAMES.find((format) => LOG_FORMATS[format].includes(parser.replace(/^parse_log_/, "")));
}

const testsField = z.strictObject({
  fail_to_pass: z.array(z.string()),
  pass_to_pass: z.array(z.string()),
  log_format: z.enum(LOG_FORMAT_NAMES),
  fail_only: z.boolean(),
});
export type Tests = z.output<typeof testsField>;

export const RESOLVED: CheckSyntax<Tests> = {
  name: "swe_bench",
  description: "The agent's diff makes the instance's tests pass.",
  category: "correctness",
  schema: testsField,
  reserved: "only a SWE-bench instance has this check. Use a script instead.",
};
