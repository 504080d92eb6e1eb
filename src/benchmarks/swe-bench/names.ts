/** What the reader of SWE-bench, its grader and its export agree on. */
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
