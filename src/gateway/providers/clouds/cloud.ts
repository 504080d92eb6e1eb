import type { IncomingHttpHeaders } from "node:http";
import type { RemoteModel } from "../../../catalog/models/model.ts";
import type { Decoder, Sign, Wire } from "../transport.ts";

/** What a cloud's library found on the host, or was issued for it. */
export interface Credential {
  /** In milliseconds since 1970. */
  expiresAt?: number;
  secrets: string[];
  sign: Sign;
}

/** Where a cloud differs from the provider whose protocol it speaks. */
export interface Cloud {
  /** What to do when the host has no credentials for it. */
  remedy: string;
  /** Asks its library afresh. Nothing is kept between calls, so a login that the user has renewed is seen. */
  logIn(model: RemoteModel): Promise<Credential>;
  keyHeaders(key: string, model: RemoteModel): Record<string, string>;
  /** Rewrites a request of Anthropic's Messages. */
  forClaude?(request: Wire, model: RemoteModel): Wire;
  /** For a reply that must be turned into server-sent events. */
  eventDecoder?(contentType: string): Promise<Decoder | undefined>;
  /** The status by which other providers would say the same. */
  statusOf?(status: number, headers: IncomingHttpHeaders): number;
}

/** Bedrock and Vertex take Anthropic's API version in the body, and have names of their own for that of 2023. */
export function withVersionInBody({ url, headers, body }: Wire, of2023: string): Wire {
  const { "anthropic-version": version = "", ...others } = headers;
  const { model: _, ...fields } = body;
  return { url, headers: others, body: { anthropic_version: version >= "2024" ? version : of2023, ...fields } };
}
