export type WebHeaders = Record<string, string | string[] | undefined>;

export interface WebRequest {
  method: string;
  url: URL;
  /** By their names in lower case, without those that concern only one connection. */
  headers: WebHeaders;
  body?: AsyncIterable<Buffer>;
}

export interface WebReply {
  status: number;
  headers: WebHeaders;
  /** It can be read until the signal of its request fires, which frees what it holds. */
  body: AsyncIterable<Buffer>;
  /** The server's, unless the host's proxy looked its name up. */
  address?: string;
  /** Set if the reply came through the cache. Once the body has ended, it gives the key if the reply was kept. */
  stored?: Promise<string | undefined>;
}

/** Where replies really come from. */
export interface Source {
  ask(request: WebRequest, signal: AbortSignal): Promise<WebReply>;
  /** Throws unless the unit could itself have got the reply that came from `address`. */
  admit(request: WebRequest, address: string | undefined): Promise<unknown>;
}

export const UNCOMPRESSED = { "accept-encoding": "identity" };

export function without(headers: WebHeaders, names: RegExp): WebHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !names.test(name)));
}

/** Nothing if it is longer. */
export async function readUpTo(body: AsyncIterable<Buffer>, maxBytes: number): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of body) {
    bytes += chunk.length;
    if (bytes > maxBytes) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
