import { addAbortListener } from "node:events";

/** Stops waiting for work that is shared or cannot be cancelled, such as an image build. The work itself goes on. */
export async function unlessAborted<Result>(work: Promise<Result>, signal: AbortSignal): Promise<Result> {
  const aborted = Promise.withResolvers<never>();
  using _listener = addAbortListener(signal, () => aborted.reject(signal.reason));
  return await Promise.race([work, aborted.promise]);
}

/**
 * Gives `work` a signal, and fails at the limit even if it ignores that. Docker's client never settles a call whose reply
 * is cut after its headers. Unlike `AbortSignal.timeout`, this keeps the process alive meanwhile.
 */
export async function withinLimit<Result>(
  limitMs: number,
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const limit = new AbortController();
  using _timer = setTimeout(() => limit.abort(new Error(`no answer came within ${limitMs / 1000} s`)), limitMs);
  return await unlessAborted(work(limit.signal), limit.signal);
}
