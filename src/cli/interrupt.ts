import { EXIT } from "./exit-codes.ts";

/** Fires on the first Ctrl-C or termination request. A second ends the process, and its sandboxes end by themselves. */
export function interruptSignal(): AbortSignal {
  const interrupt = new AbortController();
  let firstAt = 0;
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) {
    process.on(name, () => {
      firstAt ||= Date.now();
      // A wrapper such as npm passes on the signal that the terminal has already delivered.
      if (Date.now() - firstAt > 500) process.exit(EXIT.interrupted);
      interrupt.abort();
    });
  }
  return interrupt.signal;
}
