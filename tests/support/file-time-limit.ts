/**
 * `--test-timeout` holds each test and hook. It does not hold a file's top level, a loop that never yields, or what
 * keeps a process alive after its last test. So another thread kills the file's process at twice that limit.
 */
import { parseArgs } from "node:util";
import { isMainThread, Worker } from "node:worker_threads";

const WATCHDOG = `
  const { file, limitMs } = require("node:worker_threads").workerData;
  setTimeout(() => {
    require("node:fs").writeSync(2, file + " was killed, as it had not ended after " + limitMs / 1000 + " s.\\n");
    process.kill(process.pid, "SIGKILL");
  }, limitMs);`;

const file = process.argv[1];
if (isMainThread && process.env.NODE_TEST_CONTEXT && file) {
  const limitMs = 2 * Number(parseArgs({ args: process.execArgv, strict: false }).values["test-timeout"]);
  new Worker(WATCHDOG, { eval: true, execArgv: [], workerData: { file, limitMs } }).unref();
}
