/** Runs command.sh with the variables of a unit, against a stand-in model that says "Done." to every chat request. */
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempDisposableSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

const PREFIX = "/opt/matrix/harness";
const CODE_DIR = "/opt/matrix/harness-code";
const UNIT_DIR = "/opt/matrix/unit";

async function reply(request: IncomingMessage, response: ServerResponse): Promise<void> {
  const body = await text(request);
  if (!request.url?.endsWith("/chat/completions")) return void response.writeHead(404).end();
  const message = { role: "assistant", content: "Done." };
  const completion = (object: string, part: object) =>
    JSON.stringify({
      id: "warm",
      object,
      created: 0,
      model: "warm",
      choices: [{ index: 0, finish_reason: "stop", ...part }],
      usage: { prompt_tokens: 1, completion_tokens: 1, total_tokens: 2 },
    });
  if (JSON.parse(body).stream) {
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`data: ${completion("chat.completion.chunk", { delta: message })}\n\ndata: [DONE]\n\n`);
  } else {
    response.writeHead(200, { "content-type": "application/json" }).end(completion("chat.completion", { message }));
  }
}

const model = createServer(reply).listen(0, "127.0.0.1");
await once(model, "listening");

const scratch = mkdtempDisposableSync("/tmp/warm-");
const workspace = `${scratch.path}/workspace`;
mkdirSync(workspace);
for (const name of ["node_modules", "package.json"]) symlinkSync(`${PREFIX}/${name}`, `${CODE_DIR}/${name}`);
mkdirSync(`${UNIT_DIR}/state`, { recursive: true });
writeFileSync(`${scratch.path}/prompt.txt`, "Say that you are done.");

const command = spawn("/bin/sh", ["-e", "/dev/build/command.sh"], {
  cwd: workspace,
  stdio: "inherit",
  env: {
    PATH: process.env.PATH,
    HOME: scratch.path,
    TMPDIR: scratch.path,
    OPENAI_BASE_URL: `http://127.0.0.1:${(model.address() as AddressInfo).port}/v1`,
    OPENAI_API_KEY: "warm",
    MATRIX_MODEL: "warm",
    MATRIX_MODEL_IMAGES: "1",
    MATRIX_TIMEOUT: "600",
    MATRIX_PROMPT_FILE: `${scratch.path}/prompt.txt`,
    MATRIX_ANSWER_FILE: `${scratch.path}/answer.txt`,
    MATRIX_WORKSPACE: workspace,
    MATRIX_STATE_DIR: `${UNIT_DIR}/state`,
    MATRIX_PREFIX: PREFIX,
    MATRIX_HARNESS_DIR: `${CODE_DIR}/harness`,
  },
});
const [status] = await once(command, "exit");
scratch.remove();
rmSync(UNIT_DIR, { recursive: true });

// A task's image may run as any user.
execFileSync("find", [PREFIX, "-xdev", "!", "-type", "l", "!", "-perm", "-o=r", "-exec", "chmod", "a+rX", "{}", "+"]);
process.exit(status ?? 1);
