import * as z from "zod";
import { inlineFile } from "../../catalog/files/files.ts";
import { parseRows, type Row } from "../../catalog/files/rows.ts";
import { checkOf } from "../../catalog/grading/check.ts";
import { blankTask } from "../../catalog/tasks/format.ts";
import { SOLUTION_SCRIPT, type Task } from "../../catalog/tasks/task.ts";
import { nameField } from "../../catalog/yaml/fields.ts";
import { EVAL_SCRIPT, GOLD_PATCH, logFormatOf, RESOLVED, SWE_BENCH, TEST_PATCH } from "./names.ts";
import { diffInspection, PREPARED_REPOSITORY } from "./repository.ts";

const REPOSITORY = "/testbed";
const AGENT_SECONDS = 3600;
const RESOURCES = { cpus: 2, memoryMb: 8192, processes: 4096 };
/** The images activate this environment only in an interactive shell. */
const CONDA_PATH =
  "/opt/miniconda3/envs/testbed/bin:/opt/miniconda3/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

const CURRENT_DATA =
  "The princeton-nlp/* copies lack it. Take the same data set from SWE-bench/*, such as SWE-bench/SWE-bench_Verified";

const text = z.union([z.string(), z.number().transform(String)]).nullish();

/** A list, or the JSON text of one. */
const testNames = z.preprocess((value) => {
  try {
    return typeof value === "string" ? JSON.parse(value) : value;
  } catch {
    return value;
  }
}, z.array(z.string()).nullish());

const instance = z.object({
  instance_id: nameField,
  problem_statement: text,
  repo: text,
  version: text,
  difficulty: text,
  patch: text,
  test_patch: text,
  fail_to_pass: testNames,
  pass_to_pass: testNames,
  image: text,
  eval_script: text,
  log_parser: text,
  eval_type: text,
  image_assets: z.unknown().optional(),
});
type Instance = z.output<typeof instance>;

export function readTasks(source: string, rows: readonly Row[]): Task[] {
  return parseRows(rows, instance, ({ instance_id }) => instance_id).map((row) => taskOf(source, row));
}

function taskOf(source: string, row: Instance): Task {
  const { instance_id: id, repo, version, difficulty, patch } = row;
  const tags = Object.entries({ repo, version, difficulty }).flatMap(([key, value]) => (value ? [[key, [value]]] : []));
  const blank = blankTask({ id, source, format: SWE_BENCH, tags: Object.fromEntries(tags) });
  const refusal = refusalOf(row);
  if (refusal) return { ...blank, refusal };

  const script = (row.eval_script ?? "").trim();
  const gold = patch?.trim() ? [inlineFile(GOLD_PATCH, patch.replace(/\n?$/, "\n"))] : [];
  const tests = RESOLVED.schema.parse({
    fail_to_pass: row.fail_to_pass,
    pass_to_pass: row.pass_to_pass ?? [],
    log_format: logFormatOf(row.log_parser ?? ""),
    fail_only: row.eval_type === "fail_only",
  });
  return {
    ...blank,
    prompt: `Change the repository in ${REPOSITORY} so that it resolves this issue.\n\n${row.problem_statement?.trim()}\n`,
    timeoutSeconds: AGENT_SECONDS,
    environment: {
      image: { name: row.image || `swebench/sweb.eval.x86_64.${id.toLowerCase().replaceAll("__", "_1776_")}:latest` },
      workspace: REPOSITORY,
      imageWorkspace: "named",
      discardsWorkspace: true,
      env: script.includes("conda activate testbed") ? { PATH: CONDA_PATH } : {},
      resources: RESOURCES,
      ...PREPARED_REPOSITORY,
    },
    solution: gold.flatMap((file) => [
      file,
      inlineFile(SOLUTION_SCRIPT, `git apply "$(dirname "$0")/${GOLD_PATCH}"\n`),
    ]),
    inspection: diffInspection(patch ?? ""),
    grading: {
      checks: [checkOf(RESOLVED, tests, { name: "resolved" })],
      files: [inlineFile(EVAL_SCRIPT, script), inlineFile(TEST_PATCH, row.test_patch ?? ""), ...gold],
    },
  };
}

function refusalOf(row: Instance): string | undefined {
  const needed = ["problem_statement", "eval_script", "log_parser", "fail_to_pass"] as const;
  const missing = needed.filter((column) => !row[column]?.length);
  if (missing.length > 0) {
    return `its row has no ${missing.join(" or ")}${missing.includes("eval_script") ? `. ${CURRENT_DATA}` : ""}`;
  }
  if (!logFormatOf(row.log_parser ?? "")) return `its tests need the log parser "${row.log_parser}"`;
  if (!/^(pass_and_fail|fail_only|)$/.test(row.eval_type ?? "")) return `its eval_type "${row.eval_type}" is unknown`;
  if (!/>>>>> Start Test Output.*>>>>> End Test Output/s.test(row.eval_script ?? "")) {
    return "its eval_script does not mark where the tests' output starts and ends";
  }
  return /https?:/.test(JSON.stringify(row.image_assets ?? ""))
    ? "its image_assets would have to be downloaded"
    : undefined;
}
