import { posix } from "node:path";
import { contentOf, type FileEntry } from "../../catalog/files/files.ts";
import { SOLUTION_SCRIPT, type Task } from "../../catalog/tasks/task.ts";

/** Below the 128 KiB that Linux allows one argument, and a multiple of four, so that each piece decodes alone. */
const UPLOAD_CHARACTERS = 96_000;
/** Twice this stays under the 10,000 characters at which some harnesses cut a tool's output. */
const PAGE_BYTES = 4000;
const MAX_ANSWER_BYTES = 256_000;
const REPORT = /\[solution (?:running|printed (?<size>\d+) bytes: (?<hex>[0-9a-f]*))\]/;

/** In every command that carries or runs a solution, which is how the site knows to leave such a unit out. */
export const SOLUTION_FOLDER_PREFIX = "/tmp/solution-";

export type Report = "running" | { size: number; page: Buffer };

/**
 * Shell commands that perform a task's solution. Each is one plain line, and the answer comes back in hex, because
 * harnesses rewrite, vet, wrap and redact what passes through their shell tool.
 */
export class SolutionScript {
  /** The last of these runs the solution. */
  readonly steps: string[];
  readonly #path: string;

  constructor(task: Task, id: string) {
    const folder = SOLUTION_FOLDER_PREFIX + id;
    this.#path = `${folder}.sh`;
    const encoded = Buffer.from(scriptFor(task, folder)).toString("base64");
    this.steps = [];
    for (let start = 0; start < encoded.length; start += UPLOAD_CHARACTERS) {
      const piece = encoded.slice(start, start + UPLOAD_CHARACTERS);
      const run = start + UPLOAD_CHARACTERS >= encoded.length ? ` && bash ${this.#path} start` : "";
      this.steps.push(`echo ${piece} | base64 -d ${start === 0 ? ">" : ">>"} ${this.#path}${run}`);
    }
  }

  /** Waits a while for the solution to end, then reports its output from `offset`. */
  reportFrom(offset: number): string {
    return `bash ${this.#path} ${offset}`;
  }
}

export function readReport(toolResult: string): Report | undefined {
  const groups = REPORT.exec(toolResult)?.groups;
  if (!groups) return undefined;
  return groups.size ? { size: Number(groups.size), page: Buffer.from(groups.hex ?? "", "hex") } : "running";
}

export function quoted(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}

/** `set -m` gives the solution a process group of its own, so that it outlives a tool call that times out. */
function scriptFor({ solution, environment }: Task, folder: string): string {
  return `offset=$1
if [ "$1" = start ]; then
  offset=0
  rm -rf ${folder} && mkdir -p ${folder}/files && cd ${folder}/files || exit
${solution.map(unpack).join("\n")}
  set -m
  (
    cd ${quoted(environment.workspace)} && bash ${folder}/files/${SOLUTION_SCRIPT}
    status=$?
    tail -c ${MAX_ANSWER_BYTES} ${folder}/stdout > ${folder}/answer
    echo $status > ${folder}/status
  ) < /dev/null > ${folder}/stdout 2> ${folder}/stderr &
  set +m
  echo $! > ${folder}/pid
  wait
fi
cd ${folder} || exit
until [ -s status ]; do
  kill -0 "$(< pid)" || [ -s status ] || exit
  [ $SECONDS -lt 25 ] || { echo "[solution running]"; exit; }
  sleep 1
done
[ "$offset" = 0 ] && tail -q -c 600 answer stderr
echo
echo "[solution printed $(($(wc -c < answer))) bytes: $(od -An -v -tx1 -j "$offset" -N ${PAGE_BYTES} answer | tr -d ' \\n')]"
exit "$(< status)"
`;
}

function unpack(file: FileEntry): string {
  const path = quoted(`./${file.path}`);
  if (file.type === "directory") return `mkdir -p ${path}`;
  const parent = file.path.includes("/") ? `mkdir -p ${quoted(`./${posix.dirname(file.path)}`)}; ` : "";
  if (file.type === "link") return `${parent}ln -s -- ${quoted(file.target)} ${path}`;
  const mode = file.mode & 0o100 ? `; chmod +x ${path}` : "";
  return `${parent}echo ${contentOf(file).toString("base64")} | base64 -d > ${path}${mode}`;
}
