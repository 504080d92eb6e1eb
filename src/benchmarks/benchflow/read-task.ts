import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { quote } from "shlex";
import { findFolder } from "../../catalog/files/definition-file.ts";
import { contentOf, inlineFile } from "../../catalog/files/files.ts";
import type { Task, TaskImage, TaskStep } from "../../catalog/tasks/task.ts";
import { readFrontMatter } from "../../catalog/yaml/front-matter.ts";
import { variablesOf } from "../harbor/access.ts";
import { tagsFrom, taskOrRefusal, Unsupported } from "../harbor/common.ts";
import { DEFAULT_AGENT_SECONDS, filesIn, solutionOf, taskOf } from "../harbor/read-task.ts";
import { promptIn } from "./prompt.ts";
import { harborConfigOf, type Settings, type SetupCommand, sandboxOf, settingsFile } from "./settings.ts";
import { verifierOf } from "./verifier.ts";

const INSTRUCTION_FILE = "/instruction.md";
const COPIES_SKILLS = /^[ \t]*COPY +(?:--\S+ +)*"?skills\/?"? +\S+[ \t\r]*$/gm;

export function readBenchFlowTask(source: string): Task {
  const { frontMatter, body } = readFrontMatter(source);
  const settings = frontMatter.parse(settingsFile);
  const tags = tagsFrom({ ...settings.metadata, keywords: settings.task?.keywords });
  return taskOrRefusal({ source, format: "benchflow", tags }, (blank) => fill(blank, settings, promptIn(body)));
}

function fill(blank: Task, settings: Settings, instruction: string): Task {
  const root = dirname(blank.source);
  const config = harborConfigOf(settings);
  if (!instruction) throw new Unsupported("its prompt is empty");
  const oracle = existsSync(findFolder(root, "oracle")) ? "oracle" : "solution";
  const oracleEnv = { DEBIAN_FRONTEND: "noninteractive", ...variablesOf(config.solution.env).env };
  const step: TaskStep = {
    name: "task",
    prompt: [settings.agent.prompt_prefix, instruction].filter(Boolean).join("\n\n"),
    timeoutSeconds: config.agent.timeout_sec ?? DEFAULT_AGENT_SECONDS,
    solution: solutionOf(filesIn(root, oracle), oracleEnv, `/${oracle}`),
    inspection: verifierOf(root, config, settings.verifier.type),
  };

  const { environment, ...task } = taskOf(blank, config, () => step);
  const { image, imageWorkspace, workspace, folders = [], boundFiles = [] } = environment;
  const copy = { path: INSTRUCTION_FILE, readOnly: true, file: inlineFile("instruction.md", `${instruction}\n`) };
  return {
    ...task,
    files: [],
    environment: {
      ...environment,
      image: image && withoutSkills(image),
      // For an image with no WORKDIR.
      workspace: imageWorkspace === "workdir" ? "/root" : workspace,
      folders: [...new Set([...folders, `/${oracle}`])],
      boundFiles: [...boundFiles, copy],
      setup: sandboxOf(settings).setup_commands.map(shellCommandOf).join(" && ") || undefined,
    },
  };
}

/** environment/skills/ is the treatment of an experiment, which BenchFlow keeps from the agent unless asked. */
function withoutSkills(image: TaskImage): TaskImage {
  if (!("context" in image) || !image.context.some(({ path }) => path === "skills")) return image;
  const kept = image.context.filter(({ path }) => !/^skills(\/|$)/.test(path));
  const context = kept.map((file) =>
    file.path === "Dockerfile" && (file.type === "file" || file.type === "inline")
      ? inlineFile(file.path, contentOf(file).toString().replace(COPIES_SKILLS, ""))
      : file,
  );
  return { ...image, context };
}

function shellCommandOf({ command, cwd, env: written, service, user, capture_dir }: SetupCommand): string {
  const { env, hostEnv } = variablesOf(written);
  if (service !== "main" || user !== undefined || capture_dir || hostEnv?.some(({ required }) => required))
    throw new Unsupported("a set-up command needs another service or user, or the host's variables");
  const variables = Object.entries(env).map(([name, value]) => `${name}=${quote(value)} `);
  return `(${cwd ? `cd ${quote(cwd)} && ` : ""}${variables.join("")}sh -c ${quote(command)})`;
}
