/** http.mts CALL REPLY FAILURE: starts an agent's service if it has a command, then posts the task to it. */
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { createWriteStream, readFileSync, rmSync, writeFileSync } from "node:fs";
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";

interface Call {
  target: string;
  start?: string;
  headers?: Record<string, string>;
  input?: unknown;
  payload: unknown;
}

const POLL_MS = 20;
/** A command that ends well may have left its service starting in the background. */
const BACKGROUND_START_MS = 30_000;

const [callFile = "", replyFile = "", failureFile = ""] = process.argv.slice(2);
const call: Call = JSON.parse(readFileSync(callFile, "utf8"));
const url = new URL(call.target);
const isOutside = call.start === undefined;

function noteFailure(message: string, integration: boolean): void {
  writeFileSync(failureFile, JSON.stringify({ integration, message }));
}

function fail(message: string, integration: boolean): never {
  noteFailure(message, integration);
  process.exit(1);
}

function endOf({ exitCode, signalCode }: ChildProcess): string | undefined {
  return signalCode ?? (exitCode === null ? undefined : `exit code ${exitCode}`);
}

async function startService(command: string): Promise<ChildProcess> {
  const port = url.port || "80";
  const never = `its service never listened on ${url.host}`;
  // Written first, because this process is killed at the task's time limit.
  noteFailure(never, true);
  const env = { ...process.env, NODE_OPTIONS: process.env.MATRIX_NODE_OPTIONS, PORT: port };
  const service = spawn("/bin/sh", ["-c", command], { stdio: "inherit", env });
  let giveUpAt = Number.POSITIVE_INFINITY;
  service.once("exit", (code) => {
    giveUpAt = code === 0 ? Date.now() + BACKGROUND_START_MS : 0;
  });
  while (!(await isListening(Number(port)))) {
    if (Date.now() > giveUpAt) fail(`${never}: \`start\` ended with ${endOf(service)}`, true);
    await sleep(POLL_MS);
  }
  rmSync(failureFile);
  return service;
}

function isListening(port: number): Promise<boolean> {
  const socket = connect(port, url.hostname.replace(/[[\]]/g, ""));
  return once(socket, "connect")
    .then(() => true)
    .catch(() => false)
    .finally(() => socket.destroy());
}

function headers(): Record<string, string> {
  const variable = (_: string, name: string) =>
    process.env[name] ?? fail(`its headers use $${name}, which is not set. Ask for it under \`host_env\``, true);
  const given = Object.entries(call.headers ?? {}).map(([name, value]) => [
    name,
    value.replace(/\$\{?(\w+)\}?/g, variable),
  ]);
  return { "content-type": "application/json", ...Object.fromEntries(given) };
}

/** Not `fetch`, which gives up on a reply after five minutes. */
async function post(): Promise<IncomingMessage> {
  const { HTTP_PROXY, HTTPS_PROXY } = process.env;
  if (isOutside && !HTTP_PROXY) fail(`it has no network to reach ${url.host}. Run with --allow-network`, true);
  const client = url.protocol === "https:" ? https : http;
  // NO_PROXY is left out: an outside service may be on the host's loopback, which is not the sandbox's.
  const agent = new client.Agent(isOutside ? { proxyEnv: { HTTP_PROXY, HTTPS_PROXY } } : {});
  const request = client.request(url, { method: "POST", headers: headers(), agent });
  const [response] = await once(request.end(JSON.stringify(call.input ?? call.payload)), "response");
  return response;
}

const service = call.start === undefined ? undefined : await startService(call.start);
try {
  const response = await post();
  const { statusCode = 0 } = response;
  if (statusCode >= 300) {
    fail(`its service answered with status ${statusCode}: ${(await text(response)).slice(0, 1000)}`, isOutside);
  }
  await pipeline(response, createWriteStream(replyFile));
} catch (error) {
  // The connection of a dying service breaks a moment before its exit is known.
  await sleep(200);
  const end = service && endOf(service);
  fail(end ? `its service died with ${end}` : `no whole reply came from ${url.host}: ${error}`, isOutside);
}
process.exit(0);
