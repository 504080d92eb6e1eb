import type { Files } from "./project.ts";

/** A harness that runs its prompt as a shell script, so that each task can play a different agent. */
export function promptRunner(api: "none" | "openai-chat" = "none"): Files {
  return { "harnesses/shell/harness.yaml": { run: 'bash "$MATRIX_PROMPT_FILE"', api } };
}

/** The same, but run for each model, since it mentions the model's name. */
export const PROMPT_RUNNER_PER_MODEL: Files = {
  "harnesses/shell/harness.yaml": { run: 'bash "$MATRIX_PROMPT_FILE" # MATRIX_MODEL', api: "none" },
};

/** Shell that asks the model once and prints the reply. */
export const ASK_MODEL = `curl -sS "$OPENAI_BASE_URL/chat/completions" -H "Authorization: Bearer $OPENAI_API_KEY" \
  -d '{"model": "hard-coded", "messages": [{"role": "user", "content": "hello"}]}'`;

export const FINISH = "echo done > out.txt";

/** Tasks by id, each passed by `FINISH` unless it brings its own checks. */
export function tasks(definitions: Record<string, string | object>): Files {
  const files = Object.entries(definitions).map(([id, task]) => [
    `tasks/${id}/task.yaml`,
    { checks: [{ file: "out.txt", contains: "done" }], ...(typeof task === "string" ? { prompt: task } : task) },
  ]);
  return Object.fromEntries(files);
}

export function remoteModel(url: string, settings: object = {}) {
  return { api: "openai-chat", base_url: url, model: "pinned", retries: 1, ...settings };
}

/** Tries every way to change a folder and a file in it. It prints its user id, and each way that worked. */
export function tamperingWith(folder: string, file: string): string {
  const ways = [
    `mount -o remount,rw ${folder}`,
    `unshare -Urm mount -o remount,bind,rw ${folder}`,
    `echo >>${file}`,
    `chmod 777 ${file}`,
    `chown 1 ${file}`,
    `touch ${file}`,
    `ln ${file} /tmp/link`,
    `echo >>/proc/1/root${folder}/${file}`,
    "mkdir planted",
    `mv ${file} moved`,
    `rm ${file}`,
  ];
  const tries = ways.map((way) => `if (${way}) 2>/dev/null; then worked="$worked, ${way}"; fi`);
  return [`cd ${folder} && test -f ${file} || exit`, ...tries, 'echo "$(id -u) changed${worked:- nothing}"'].join("\n");
}
