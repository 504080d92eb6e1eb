/** acp.cjs COMMAND: runs in a sandbox, and gives the unit's prompt to an agent that speaks the Agent Client Protocol. */
import { spawn } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { Readable, Writable } from "node:stream";
import { ndJsonStream, RequestError } from "@agentclientprotocol/sdk";
import { converse } from "./conversation.ts";

async function main(command: string): Promise<void> {
  const { MATRIX_NODE_OPTIONS, ...env } = process.env;
  const agent = spawn("/bin/sh", ["-c", command], {
    env: { ...env, NODE_OPTIONS: MATRIX_NODE_OPTIONS || undefined },
    stdio: ["pipe", "pipe", "inherit"],
  });
  const { answer, stopReason } = await converse(
    ndJsonStream(Writable.toWeb(agent.stdin), Readable.toWeb(agent.stdout)),
    {
      prompt: readFileSync(String(env.MATRIX_PROMPT_FILE), "utf8"),
      workspace: process.cwd(),
      toolsUrl: env.MATRIX_MCP_URL,
    },
  );
  if (stopReason !== "end_turn") console.error(`The agent stopped with the reason "${stopReason}".`);
  if (answer.trim()) writeFileSync(String(env.MATRIX_ANSWER_FILE), answer);
}

// Without waiting for the agent, which may take long to shut down and stop what it left running.
main(String(process.argv[2])).then(
  () => process.exit(),
  (error: Error) => {
    const details = error instanceof RequestError && error.data ? ` ${JSON.stringify(error.data)}` : "";
    console.error(`The agent did not finish its turn: ${error.message}${details}`);
    process.exit(1);
  },
);
