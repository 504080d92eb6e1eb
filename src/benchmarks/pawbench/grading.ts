import { type FileEntry, filesUnder, inlineFile, listFiles } from "../../catalog/files/files.ts";
import { checkOf } from "../../catalog/grading/check.ts";
import type { Grading } from "../../catalog/grading/grading.ts";
import type { Criterion, Judging } from "../../catalog/grading/judge.ts";
import { SCRIPT } from "../../grade/script/run-script.ts";
import type { InputError } from "../../support/errors.ts";
import { assetPath } from "../../support/paths.ts";
import type { Dialect } from "./dialects.ts";
import { pythonIn, type Sections, type TaskDocument } from "./document.ts";
import type { FrontMatter } from "./fields.ts";

export const RUNNER_FOLDER = assetPath("src/benchmarks/pawbench/runner");
const RUNNER_FILES = listFiles(RUNNER_FOLDER, (path) => ["call_grade.py", "layout.py", "transcript.py"].includes(path));

/** The slowest graders allow their tests five minutes. */
export const GRADE_SECONDS = 900;
const AUTOMATED_CHECK = checkOf(SCRIPT, { script: "call_grade.py", timeout: GRADE_SECONDS }, { name: "automated" });

const WEIGHTED_HEADING = /^#{3,4} +(.+)\(Weight: *([\d.]+) *%\) *$/gim;

interface GradedTask {
  dialect: Dialect;
  prompt: string;
  /** Put into the workspace for grading, over anything that the agent left there. */
  answers: FileEntry[];
}

export function gradingOf(document: TaskDocument, fields: FrontMatter, task: GradedTask): Grading {
  const type = fields.grading_type;
  const { automated, llm_judge } = fields.grading_weights;
  if (type === "llm_judge") return { checks: [], files: [], judge: judgingOf(document, 1) };

  const code = pythonIn(document.sections["Automated Checks"]);
  if (!code) throw lacks(document, 'python block under "## Automated Checks"');
  const files = [
    ...RUNNER_FILES,
    inlineFile("checks.py", code),
    inlineFile("settings.json", JSON.stringify({ ...task.dialect.grader, prompt: task.prompt })),
    ...filesUnder("answers", task.answers),
  ];
  const weight = automated + llm_judge > 0 ? llm_judge / (automated + llm_judge) : 0.5;
  const judge = type === "hybrid" && weight > 0 && { ...judgingOf(document, weight), gate: task.dialect.gate };
  return { checks: [AUTOMATED_CHECK], files, ...(judge && { judge }) };
}

export function callsModel(sections: Sections): boolean {
  return /^[ \t]*(from|import) (openai|anthropic|litellm)\b|\/chat\/completions["']/m.test(
    sections["Automated Checks"] ?? "",
  );
}

function judgingOf(document: TaskDocument, weight: number): Judging {
  const { sections } = document;
  const rubric = sections["LLM Judge Rubric"] || sections["Grading Criteria"];
  if (!rubric) throw lacks(document, '"## LLM Judge Rubric"');
  const { preface, criteria } = splitRubric(rubric.replace(/^```\w*\n(.*)\n```$/s, "$1"));
  const reference = [sections["Expected Behavior"], preface && `On the rubric:\n${preface}`].filter(Boolean);
  return { criteria, files: [], weight, ...(reference.length > 0 && { reference: reference.join("\n\n") }) };
}

/** With a criterion for each weighted heading, the weights are applied by arithmetic and not by the judge. */
function splitRubric(rubric: string): { preface: string; criteria: Criterion[] } {
  const headings = [...rubric.matchAll(WEIGHTED_HEADING)];
  const criteria = headings.map(({ 1: name = "", 2: weight, index }, position) => ({
    name: name.replace(/^Criterion \d+ *:/i, "").trim() || name.trim(),
    description: rubric.slice(index, headings[position + 1]?.index).trim(),
    weight: Number(weight),
  }));
  if (criteria.length > 0 && criteria.every(({ weight }) => weight > 0)) {
    return { preface: rubric.slice(0, headings[0]?.index).trim(), criteria };
  }
  return { preface: "", criteria: [{ name: "rubric", description: rubric, weight: 1 }] };
}

function lacks({ frontMatter }: TaskDocument, part: string): InputError {
  return frontMatter.errorAt(["grading_type"], `the task has no ${part}. Add one, or change the type.`);
}
