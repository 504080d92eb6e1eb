import { realpathSync } from "node:fs";
import { dirname } from "node:path";
import * as z from "zod";
import { type FileEntry, listFiles, withUnixScripts } from "../../catalog/files/files.ts";
import { MAX_TIMEOUT_SECONDS, REWARD_FILES, SOLUTION_SCRIPT, type Task } from "../../catalog/tasks/task.ts";
import { YamlFile } from "../../catalog/yaml/yaml-file.ts";
import { rewardGrading } from "../../grade/reward.ts";
import { regularFile, TESTS_FOLDER, tagsFrom, taskOrRefusal, Unsupported } from "../harbor/common.ts";
import { readCompose } from "../harbor/compose.ts";

const seconds = z.number().positive().max(MAX_TIMEOUT_SECONDS);

const taskYaml = z.looseObject({
  instruction: z.string().regex(/\S/, "is empty. Say what the agent should do"),
  parser_name: z.string().default("pytest"),
  max_agent_timeout_sec: seconds.default(360),
  max_test_timeout_sec: seconds.default(60),
  run_tests_in_same_shell: z.boolean().default(false),
});

/** The original reads pytest's printed summary, which the code under test can forge. This reads pytest's own report. */
const RUN_TESTS = `report=$MATRIX_OUTPUT_DIR/report.xml
PYTEST_ADDOPTS="--junitxml=$report" bash ${TESTS_FOLDER}/run-tests.sh
[ -s "$report" ] || exit
if grep -q '<testcase' "$report" && ! grep -Eq '<(failure|error)[ >]' "$report"; then echo 1; else echo 0; fi > "$MATRIX_OUTPUT_DIR/reward.txt"`;

/** What the agent must not find, even where a task binds its whole folder. */
const HIDDEN = /^(tests(\/|$)|run-tests\.sh$|solution\.(sh|yaml)$)/;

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
  if (fields.parser_name !== "pytest") throw new Unsupported(`its tests need the parser "${fields.parser_name}"`);
  if (fields.run_tests_in_same_shell) throw new Unsupported("its tests must run in the agent's own shell");
  const folder = dirname(blank.source);
  const files = withUnixScripts(listFiles(realpathSync.native(folder)));
  const { main, isOffline, surroundings, defects } = readCompose(folder, files, "client", KNOWN_VARIABLES, HIDDEN);
  const image = main.image ?? (regularFile(files, "Dockerfile") && { context: files });
  if (!image) throw new Unsupported("it has no Dockerfile");

  const solution = regularFile(files, "solution.sh");
  const tests = files.flatMap((file): FileEntry[] =>
    /^(tests\/|run-tests\.sh$)/.test(file.path) ? [{ ...file, path: file.path.replace(/^tests\//, "") }] : [],
  );
  const network = isOffline ? undefined : "public";
  return {
    ...blank,
    prompt: fields.instruction,
    timeoutSeconds: fields.max_agent_timeout_sec,
    solution: solution ? [{ ...solution, path: SOLUTION_SCRIPT }] : [],
    environment: {
      ...blank.environment,
      image,
      workspace: main.workdir ?? "/",
      imageWorkspace: main.workdir ? "named" : "workdir",
      env: main.env ?? {},
      user: main.user,
      resources: { ...blank.environment.resources, gpus: main.gpus },
      ...surroundings,
      start: { entrypoint: main.entrypoint, command: main.command },
      healthCheck: main.healthCheck,
    },
    network,
    inspection: {
      command: RUN_TESTS,
      files: tests,
      folder: TESTS_FOLDER,
      outputs: REWARD_FILES,
      givesReward: true,
      timeoutSeconds: fields.max_test_timeout_sec,
      env: { TEST_DIR: TESTS_FOLDER },
      network,
      keepsProcesses: true,
    },
    grading: rewardGrading("mean"),
    defects,
  };
}
