import { existsSync } from "node:fs";
import { join } from "node:path";
import { quote } from "shlex";
import * as z from "zod";
import { findFolder } from "../../catalog/files/definition-file.ts";
import { type FileEntry, inlineFile } from "../../catalog/files/files.ts";
import type { Inspection } from "../../catalog/tasks/task.ts";
import { readFrontMatter } from "../../catalog/yaml/front-matter.ts";
import { commandFor, regularFile, TESTS_FOLDER, Unsupported } from "../harbor/common.ts";
import type { Config } from "../harbor/config.ts";
import { filesIn } from "../harbor/read-task.ts";
import { inspectionOf } from "../harbor/verifier.ts";

const SCRIPT = "test.sh";
const DOCUMENT = "verifier.md";

const documentFields = z.object({
  verifier: z.object({
    default_strategy: z.string().optional(),
    strategies: z.record(z.string(), z.object({ type: z.string(), command: z.string().trim().min(1).optional() })),
  }),
});

/** Here reward.json would win, but BenchFlow lets it hold any details once reward.txt gives the number. */
const PREFER_TEXT = '[ ! -s "$MATRIX_OUTPUT_DIR/reward.txt" ] || rm -f "$MATRIX_OUTPUT_DIR/reward.json"';

/** `type` is the front matter's, which verifier.md overrules. */
export function verifierOf(root: string, config: Config, type: string): Inspection {
  const name = existsSync(findFolder(root, "verifier")) ? "verifier" : "tests";
  const [folder, files] = [`/${name}`, filesIn(root, name)];
  const strategy = regularFile(files, DOCUMENT) && strategyIn(join(findFolder(root, name), DOCUMENT));
  const kind = strategy?.type ?? type;
  if (!/^(test-)?script$/.test(kind)) throw new Unsupported(`its verifier is of the type "${kind}", and no script`);
  if (!strategy && !regularFile(files, SCRIPT)) throw new Unsupported(`it has no ${name}/${SCRIPT}`);

  const run = strategy ? `cd ${folder} && ${strategy.command}` : commandFor(files, SCRIPT, folder);
  const command = [
    // Scripts that came from Harbor name its folder, and expect /app.
    ...(folder === TESTS_FOLDER ? [] : [`{ rm -rf ${TESTS_FOLDER} && ln -s ${folder} ${TESTS_FOLDER}; } 2>/dev/null`]),
    "mkdir -p /app 2>/dev/null",
    `export PYTEST_ADDOPTS="-c /dev/null --confcutdir=${folder} -p no:cacheprovider --rootdir='$MATRIX_WORKSPACE'"`,
    `sh -c ${quote(run)}; code=$?`,
    PREFER_TEXT,
    "exit $code",
  ].join("\n");
  // Harbor insists on the script, which a strategy can do without.
  const shared = inspectionOf(config, undefined, [inlineFile(SCRIPT, ""), ...files], config.environment);
  const env = { PIP_BREAK_SYSTEM_PACKAGES: "1", ...shared.env };
  return { ...shared, command, folder, env, files: files.map((file) => executableIf(run, file)) };
}

function strategyIn(path: string) {
  const { frontMatter } = readFrontMatter(path);
  const { strategies, default_strategy: name = Object.keys(strategies)[0] ?? "" } =
    frontMatter.parse(documentFields).verifier;
  const strategy = Object.hasOwn(strategies, name) && strategies[name];
  if (!strategy) throw frontMatter.errorAt(["verifier", "default_strategy"], "must name one of the strategies.");
  if (strategy.type === "script" && !strategy.command)
    throw frontMatter.errorAt(["verifier", "strategies", name], "has no command. Add one.");
  return strategy;
}

function executableIf(command: string, file: FileEntry): FileEntry {
  return file.type !== "link" && command.includes(file.path) ? { ...file, mode: 0o755 } : file;
}
