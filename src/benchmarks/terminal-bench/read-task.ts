import { realpathSync } from "node:fs";
import { dirname } from "node:path";
import * as z from "zod";
import { type FileEntry, listFiles, withUnixScripts } from "../../catalog/files/files.ts";
import { MAX_TIMEOUT_SECONDS, REWARD_FILES, type Task } from "../../catalog/tasks/task.ts";
import { YamlFile } from "../../catalog/yaml/yaml-file.ts";
import { rewardGrading } from "../../grade/reward.ts";
import { regularFile, TESTS_FOLDER, tagsFrom, taskOrRefusal, Unsupported } from "../harbor/common.ts";
import { readCompose } from "../harbor/compose.ts";
import { newShell, SAVE_SHELL, SAVED_SHELL_AGAIN } from "./shell.ts";
import { solutionOf } from "./solution.ts";
import { isParserName, testCommand } from "./verdict.ts";

const seconds = z.number().positive().max(MAX_TIMEOUT_SECONDS);

const taskYaml = z.looseObject({
  instruction: z.string().regex(/\S/, "is empty. Say what the agent should do"),
  parser_name: z.string().default("pytest"),
  max_agent_timeout_sec: seconds.default(360),
  max_test_timeout_sec: seconds.default(60),
  run_tests_in_same_shell: z.boolean().default(false),
  disable_asciinema: z.boolean().default(false),
});

/** What the agent must not find, even where a task binds its whole folder. */
const HIDDEN = /^(tests(\/|$)|run-tests\.sh$|solution\.(sh|yaml)$)/;

const LOG_FOLDERS = ["/logs", "/agent-logs"];

const KNOWN_VARIABLES = {
  T_BENCH_TEST_DIR: TESTS_FOLDER,
  T_BENCH_TASK_DOCKER_CLIENT_IMAGE_NAME: "",
  T_BENCH_TASK_DOCKER_NAME_PREFIX: "",
};

/** Nothing if the file is a task of our own that happens to have a run-tests.sh. */
export function readTerminalBenchTask(source: string): Task[] | undefined {
  const file = YamlFile.read(source);
  if (!Object.hasOwn(file.data as object, "instruction")) return undefined;
  const fields = file.parse(taskYaml);
  const tags = tagsFrom({ difficulty: fields.difficulty, category: fields.category, tags: fields.tags });
  return [taskOrRefusal({ source, format: "terminal-bench", tags }, (blank) => taskOf(blank, fields))];
}

function taskOf(blank: Task, fields: z.output<typeof taskYaml>): Task {
  const { parser_name: parser, run_tests_in_same_shell: isSameShell } = fields;
  if (!isParserName(parser)) throw new Unsupported(`its tests need the parser "${parser}"`);
  const folder = dirname(blank.source);
  const files = withUnixScripts(listFiles(realpathSync.native(folder)));
  const { main, isOffline, surroundings, defects } = readCompose(folder, files, "client", KNOWN_VARIABLES, HIDDEN);
  const image = main.image ?? (regularFile(files, "Dockerfile") && { context: files });
  if (!image) throw new Unsupported("it has no Dockerfile");

  const shell = newShell(!fields.disable_asciinema);
  const tests = files.flatMap((file): FileEntry[] =>
    /^(tests\/|run-tests\.sh$)/.test(file.path) ? [{ ...file, path: file.path.replace(/^tests\//, "") }] : [],
  );
  const network = isOffline ? undefined : "public";
  return {
    ...blank,
    prompt: fields.instruction,
    timeoutSeconds: fields.max_agent_timeout_sec,
    solution: solutionOf(folder, files, isSameShell),
    environment: {
      ...blank.environment,
      image,
      workspace: main.workdir ?? "/",
      imageWorkspace: main.workdir ? "named" : "workdir",
      env: main.env ?? {},
      user: main.user,
      resources: { ...blank.environment.resources, gpus: main.gpus },
      ...surroundings,
      launcher: isSameShell ? [...shell, ...SAVE_SHELL] : shell,
      folders: LOG_FOLDERS,
      start: { entrypoint: main.entrypoint, command: main.command, user: main.user, keepsImageCommand: true },
      healthCheck: main.healthCheck,
    },
    network,
    inspection: {
      command: testCommand(parser, isSameShell ? SAVED_SHELL_AGAIN : shell),
      files: tests,
      folder: TESTS_FOLDER,
      outputs: REWARD_FILES,
      givesReward: true,
      timeoutSeconds: fields.max_test_timeout_sec,
      user: isSameShell ? undefined : "0",
      env: {},
      network,
      keepsProcesses: true,
      keepsBackgroundAtLimit: true,
    },
    grading: rewardGrading("mean"),
    defects,
  };
}
