import type Docker from "dockerode";
import { digestOf } from "../digest.ts";

/** The size of each image's layers, by a key that is the same wherever a layer is shared. */
export type LayerSizes = Map<string, Map<string, number>>;

interface HistoryEntry {
  Created: number;
  CreatedBy: string;
  Size: number;
}

interface CacheRecord {
  ID: string;
  /** With an image. */
  Shared: boolean;
}

export async function layerSizes(docker: Docker): Promise<LayerSizes> {
  const sizes: LayerSizes = new Map();
  for (const { Id } of await docker.listImages()) {
    const history: HistoryEntry[] = await docker
      .getImage(Id)
      .history()
      .catch(() => []);
    let key = "";
    const layers = history.toReversed().map(({ Created, CreatedBy, Size }): [string, number] => {
      key = digestOf([key, Created, CreatedBy, Size]);
      return [key, Size];
    });
    sizes.set(Id, new Map(layers));
  }
  return sizes;
}

/** The bytes of the layers that only these images have. */
export function bytesOnlyIn(ids: ReadonlySet<string>, sizes: LayerSizes): number {
  const layers = new Map([...ids].flatMap((id) => [...(sizes.get(id) ?? [])]));
  for (const [id, others] of sizes) if (!ids.has(id)) for (const key of others.keys()) layers.delete(key);
  return layers.values().reduce((total, size) => total + size, 0);
}

/** The build cache also holds an image's layers, so it must lose the records that `remove` leaves to it alone. */
export async function withTheirBuildCache(docker: Docker, remove: () => Promise<void>): Promise<void> {
  const records = async (): Promise<CacheRecord[]> => (await docker.df()).BuildCache ?? [];
  const shared = new Set((await records()).filter(({ Shared }) => Shared).map(({ ID }) => ID));
  await remove();
  const orphans = (await records()).filter(({ ID, Shared }) => shared.has(ID) && !Shared).map(({ ID }) => ID);
  for (let start = 0; start < orphans.length; start += 100) await prune(docker, orphans.slice(start, start + 100));
}

/** dockerode's `pruneBuilder` sends no filter, and would empty everyone's cache. The filter takes one pattern. */
function prune(docker: Docker, ids: string[]): Promise<void> {
  const options = { filters: { id: [ids.join("|")] } };
  const request = { path: "/build/prune?", method: "POST", options, statusCodes: { 200: true } };
  return new Promise((resolve, reject) => docker.modem.dial(request, (error) => (error ? reject(error) : resolve())));
}
