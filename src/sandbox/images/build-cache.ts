import type Docker from "dockerode";

interface CacheRecord {
  ID: string;
  /** With an image. */
  Shared: boolean;
}

/** The build cache also holds an image's layers, so it must lose the records that `remove` leaves to it alone. */
export async function withTheirBuildCache<Result>(docker: Docker, remove: () => Promise<Result>): Promise<Result> {
  const shared = new Set((await records(docker)).filter(({ Shared }) => Shared).map(({ ID }) => ID));
  const result = await remove();
  if (shared.size === 0) return result;
  const orphans = (await records(docker)).filter(({ ID, Shared }) => shared.has(ID) && !Shared).map(({ ID }) => ID);
  // dockerode's `pruneBuilder` sends no filter, and would empty everyone's cache. The filter takes one pattern.
  for (let start = 0; start < orphans.length; start += 100)
    await dial(docker, "POST", "/build/prune?", { filters: { id: [orphans.slice(start, start + 100).join("|")] } });
  return result;
}

/** An engine that knows `type` is spared measuring every container and volume. */
async function records(docker: Docker): Promise<CacheRecord[]> {
  const usage = await dial(docker, "GET", "/system/df?", { type: "build-cache" });
  return (usage as { BuildCache?: CacheRecord[] }).BuildCache ?? [];
}

function dial(docker: Docker, method: string, path: string, options: object): Promise<unknown> {
  const request = { path, method, options, statusCodes: { 200: true } };
  return new Promise((resolve, reject) =>
    docker.modem.dial(request, (error, reply) => (error ? reject(error) : resolve(reply))),
  );
}
