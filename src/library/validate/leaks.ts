import { posix } from "node:path";
import { isNamedAsAnswer } from "../../catalog/tasks/answer-names.ts";
import type { Task } from "../../catalog/tasks/task.ts";
import type { Evidence } from "../../grade/evidence.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { digestOfBytes } from "../../support/digest.ts";
import { readHistory } from "./history.ts";
import { filesIn, holds, promptsOf, Secrets, type Solved, solutionFilesOf, states } from "./secrets.ts";

/** A task about recovering lost work has its answer in the history on purpose. */
const READS_HISTORY =
  /\bgit( +-[Cc] +\S+)* +(show|log|reflog|fsck|cat-file|checkout|restore|revert|cherry-pick|merge|stash)\b/;

/**
 * Where an agent could read the answer, a sentence each, or nothing if the workspace was not saved. `idle` is the
 * workspace exactly as an agent meets it.
 */
export async function findLeaks(
  task: Task,
  evidence: { idle: Evidence; oracle?: Evidence },
  startSandbox: () => Promise<Sandbox>,
): Promise<string[] | undefined> {
  const { idle, oracle } = evidence;
  using start = idle.openWorkspace(task.environment.workspace);
  // A workspace that is the root of its image is saved as empty.
  if (task.environment.imageWorkspace && start.walk().next().done) return undefined;
  using end = oracle?.openWorkspace(task.environment.workspace);
  const solved = oracle && end && { workspace: end, answer: oracle.answer };
  const secrets = new Secrets(task, start, solved);
  const prompt = promptsOf(task);
  const solution = solutionFilesOf(task)
    .map(({ content }) => content.toString())
    .join("\n");

  const leaks: string[] = [];
  const present = new Set<string>();
  for (const [path, file] of filesIn(start)) {
    const content = secrets.mayBeIn(file.size) ? start.read(file) : undefined;
    if (content) present.add(digestOfBytes(content));
    const found = content && secrets.foundIn(content);
    if (found && !isInput(path, content, { prompt, solution, solved, secrets })) leaks.push(`${path} ${found}`);
    else if (file.size > 0 && isNamedAsAnswer(path, prompt)) leaks.push(`${path} is named as an answer`);
  }

  const repositories = [...start.walk()].filter(
    ([path, { type }]) => type === "directory" && posix.basename(path) === ".git",
  );
  if (repositories.length === 0 || READS_HISTORY.test(solution)) return leaks;
  await using sandbox = await startSandbox();
  const folders = repositories.map(([path]) => path);
  for await (const { folder, name, path, content } of readHistory(sandbox, start, folders, secrets.sizes)) {
    if (content && present.has(digestOfBytes(content))) continue;
    const isGone = path && !start.itemAt(posix.join(folder, "..", path));
    const found = content && secrets.foundIn(content);
    if (found) leaks.push(`${name} in ${folder} ${found}`);
    else if (isGone && isNamedAsAnswer(path, prompt)) leaks.push(`${name} in ${folder} is named as an answer`);
  }
  return leaks;
}

interface Intent {
  prompt: string;
  solution: string;
  solved?: Solved;
  secrets: Secrets;
}

/** Whether the agent is meant to use the file: the prompt or the solution names it or its folder, or it gets changed. */
function isInput(path: string, content: Buffer, { prompt, solution, solved, secrets }: Intent): boolean {
  if (solved && !holds(solved.workspace, path, content)) return true;
  const name = posix.basename(path);
  const isAlsoOutput = secrets.outputs.some((output) => posix.basename(output) === name);
  const folders = path.split("/").slice(0, -1);
  const namesFolder = (text: string, ending: string) =>
    folders.some((folder) => new RegExp(`(?<![\\w-])${RegExp.escape(folder)}(/(?![\\w.])|${ending})`).test(text));
  return (
    [prompt, solution].some((text) => states(text, isAlsoOutput ? path : name)) ||
    namesFolder(prompt, "`") ||
    namesFolder(solution, "[\\s\"';)]")
  );
}
