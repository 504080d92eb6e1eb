import { quote } from "shlex";
import { contentOf, type FileEntry } from "../../catalog/files/files.ts";
import type { TaskImage } from "../../catalog/tasks/task.ts";
import { type Apart, type Inspection, REWARD_FILES } from "../../catalog/tasks/task.ts";
import { networkOf, variablesOf } from "./access.ts";
import { commandFor, REWARD_FOLDER, regularFile, TESTS_FOLDER, Unsupported } from "./common.ts";
import type { Config, EnvironmentConfig, StepConfig } from "./config.ts";

const TEST_SCRIPT = "test.sh";
const TEST_LOG = "test-stdout.txt";
const DEFAULT_TIMEOUT_SECONDS = 600;

export const ARTIFACTS_FOLDER = "/logs/artifacts";

/** `tests` are the task's, with the step's own after them. `baseline` is the network of the agent's container. */
export function inspectionOf(
  config: Config,
  step: StepConfig | undefined,
  tests: FileEntry[],
  baseline: EnvironmentConfig,
): Inspection {
  const verifier = { ...config.verifier, ...step?.verifier };
  const mode =
    step?.verifier.environment_mode ?? (step?.verifier.environment ? "separate" : config.verifier.environment_mode);
  const isApart = mode ? mode === "separate" : verifier.environment !== undefined;
  const own = isApart ? verifier.environment : undefined;
  const apart = isApart ? { ...apartOf(config, step, imageOf(own, tests)), gpus: own?.gpus || undefined } : undefined;
  if (!regularFile(tests, TEST_SCRIPT) && !apart?.image) throw new Unsupported(`it has no tests/${TEST_SCRIPT}`);
  return {
    command: testCommand(tests),
    files: apart?.image && "context" in apart.image ? [] : tests,
    folder: TESTS_FOLDER,
    outputs: REWARD_FILES,
    outputFolder: REWARD_FOLDER,
    givesReward: true,
    timeoutSeconds: verifier.timeout_sec ?? DEFAULT_TIMEOUT_SECONDS,
    user: verifier.user,
    ...variablesOf({ ...(own ?? baseline).env, ...config.verifier.env, ...step?.verifier.env }),
    network: networkOf(step?.verifier, config.verifier, own ?? baseline),
    keepsProcesses: true,
    keepsBackgroundAtLimit: true,
    apart,
  };
}

/** Harbor starts the script from bash, which reads BASH_ENV, and sends its output to a log, which some scripts read. */
function testCommand(tests: FileEntry[]): string {
  const run = commandFor(tests, TEST_SCRIPT, TESTS_FOLDER);
  const inBash = `if [ "$BASH_ENV" ]; then bash -c ${quote(run)}; else ${run}; fi`;
  const script = regularFile(tests, TEST_SCRIPT);
  if (!script || !contentOf(script).includes(TEST_LOG)) return inBash;
  const log = `"$MATRIX_OUTPUT_DIR/${TEST_LOG}"`;
  return `${inBash} > ${log} 2>&1; code=$?; cat ${log}; exit $code`;
}

export function requireOrdinaryMachine({ os, tpu }: EnvironmentConfig): void {
  if (os.toLowerCase() !== "linux") throw new Unsupported(`it needs ${os}, and a sandbox is Linux`);
  if (tpu) throw new Unsupported("it needs a TPU, which no sandbox is given");
}

function imageOf(own: EnvironmentConfig | undefined, tests: FileEntry[]): TaskImage | undefined {
  if (own) requireOrdinaryMachine(own);
  if (tests.some(({ path }) => /^docker-compose\.ya?ml$/.test(path))) {
    throw new Unsupported("its separate verifier has Compose services of its own");
  }
  if (own?.docker_image) return { name: own.docker_image };
  return regularFile(tests, "Dockerfile") && { context: tests };
}

function apartOf(config: Config, step: StepConfig | undefined, image: TaskImage | undefined): Apart {
  const sideService = (name: string | undefined) => (name === "main" ? undefined : name);
  const collect = [...config.verifier.collect, ...(step?.verifier.collect ?? [])];
  const declared = [...config.artifacts, ...(step?.artifacts ?? [])];
  return {
    image,
    collect: collect.map(({ timeout_sec, service, ...hook }) => ({
      ...hook,
      service: sideService(service),
      timeoutSeconds: timeout_sec,
    })),
    artifacts: [
      { path: ARTIFACTS_FOLDER },
      ...declared.map(({ source, service, exclude }) => ({ path: source, service: sideService(service), exclude })),
    ],
  };
}
