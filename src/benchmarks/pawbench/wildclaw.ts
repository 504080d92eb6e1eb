/** What WildClawBench's runner does around a task: its machine, its warm-up, and grading in the agent's own sandbox. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { quote } from "shlex";
import { describeFile, inlineFile } from "../../catalog/files/files.ts";
import { type BuildContext, type Inspection, REWARD_FILES, type Task } from "../../catalog/tasks/task.ts";
import { rewardGrading } from "../../grade/reward.ts";
import { assetPath } from "../../support/paths.ts";
import { linesIn, type Sections } from "./document.ts";
import { callsModel, GRADE_SECONDS, RUNNER_FOLDER } from "./grading.ts";

const INSPECTION_FOLDER = "/opt/matrix/inspection";
const GRADE_SCRIPT = "grade_live.py";
const SERVICE_START_SECONDS = 60;

const JUDGE_VARIABLES = ["OPENROUTER_API_KEY", "OPENROUTER_BASE_URL", "JUDGE_MODEL"];
const CONDA = /miniconda3\/envs\//;
/** A path in the agent's home, other than that of the transcript. */
const LOOKS_IN_HOME = /Path\.home\(|expanduser\(|["']\/root\/(?!\.openclaw\/)/;

const dockerfiles = ["attachments", "wildclawbench"].map((name) =>
  readFileSync(assetPath("images", name, "Dockerfile")),
);
const IMAGE: BuildContext = {
  context: [
    inlineFile("Dockerfile", Buffer.concat(dockerfiles)),
    describeFile(assetPath("images", "attachments", "requirements.lock"), "requirements.lock"),
    describeFile(assetPath("images", "wildclawbench", "requirements.lock"), "wildclawbench.lock"),
  ],
  isShipped: true,
};

/** The prompt as the runner gives it. That installs the skills in each harness, and here the prompt says where they are. */
export function wildClawPrompt(prompt: string, seconds: number, skillsFolder?: string): string {
  const preamble = `You are an expert in a restricted, non-interactive environment. Solve the task efficiently before the timeout (${seconds}s). Run all processes in the foreground without user input or background services. Provide a complete, functional solution in a single pass with no placeholders.`;
  const skills = skillsFolder && `\n\nSkills for this task are in ${skillsFolder}: each is a folder with a SKILL.md.`;
  return `${preamble}\n${prompt}${skills ?? ""}`;
}

export function wildClawProblems(sections: Sections): { refusals: string[]; defects: string[] } {
  const conda = "a conda environment that only the benchmark's own image has";
  const refusals = [
    CONDA.test(sections.Warmup ?? "") && `its Warmup installs into ${conda}.`,
    /["']input_audio["']/.test(sections["Automated Checks"] ?? "") &&
      "its grade() sends sound to a second model, and a grader can call only the judge.",
  ];
  const defects = CONDA.test(sections.Prompt ?? "") ? [`its prompt promises ${conda}`] : [];
  return { refusals: refusals.filter((refusal) => refusal !== false), defects };
}

/** A grade() that needs only the workspace and the transcript keeps its fresh sandbox, where it can be run again. */
export function onWildClawMachine(task: Task, sections: Sections): Task {
  const code = sections["Automated Checks"] ?? "";
  const warmup = linesIn(sections.Warmup);
  const isLive = warmup.length > 0 || callsModel(sections) || LOOKS_IN_HOME.test(code);
  return {
    ...task,
    network: "public",
    environment: { ...task.environment, image: IMAGE, ...(warmup.length > 0 && { setup: setupOf(warmup, code) }) },
    ...(isLive && { inspection: inspectionOf(task, sections), grading: rewardGrading("mean") }),
  };
}

/**
 * Each line has a shell of its own. Warm-ups give their services two seconds and then delete the data that those load,
 * so this also waits for the ports that grade() will ask.
 */
function setupOf(warmup: string[], code: string): string {
  const ports = new Set([...code.matchAll(/\/\/(?:localhost|127\.0\.0\.1):(\d+)/g)].map(([, port]) => port));
  const waits = [...ports].map(
    (port) =>
      `until : 2>/dev/null </dev/tcp/localhost/${port}; do ((SECONDS < ${SERVICE_START_SECONDS})) || { echo "Nothing listens on port ${port}." >&2; exit 1; }; sleep 0.2; done`,
  );
  const afterServices = warmup.findLastIndex((line) => line.endsWith("&")) + 1 || warmup.length;
  const lines = warmup.toSpliced(afterServices, 0, ...waits).map((line) => `bash -c ${quote(line)}`);
  // Not in the workspace, where `pip install name>=1` would leave a file.
  return ["set -e", "cd /tmp", ...lines].join("\n");
}

function inspectionOf({ grading }: Task, sections: Sections): Inspection {
  return {
    command: `python3 -Es ${INSPECTION_FOLDER}/${GRADE_SCRIPT}`,
    files: [...grading.files, describeFile(join(RUNNER_FOLDER, GRADE_SCRIPT), GRADE_SCRIPT)],
    folder: INSPECTION_FOLDER,
    outputs: REWARD_FILES,
    timeoutSeconds: GRADE_SECONDS,
    env: {},
    keepsProcesses: true,
    keepsBackgroundAtLimit: true,
    givesReward: true,
    readsTrajectory: true,
    ...(callsModel(sections) && { judgeEnv: JUDGE_VARIABLES.map((name) => ({ name, required: true })) }),
  };
}
