import { hash } from "node:crypto";
import { UNCOMPRESSED, type WebReply, type WebRequest, without } from "./exchange.ts";

export const MAX_CACHED_REPLY_MB = 1024;
const MAX_CACHED_QUERY_MB = 1;

/** A cookie, or any header whose name says that it identifies the caller. */
const CREDENTIAL = /auth|cookie|token|secret|session|key|password|signature/;
/** They would get a reply that is of use only to a client with a cache of its own. */
const CONDITIONAL = /^(if-none-match|if-modified-since)$/;
/** Clients differ in these, though they want the same page. Every other header is part of the key. */
const INCIDENTAL =
  /^(host|user-agent|accept-encoding|referer|cache-control|pragma|priority|dnt|upgrade-insecure-requests|content-length|sec-(fetch|ch)-.*|npm-.*|pacote-.*|traceparent|tracestate)$/;
/** Facts about the page. The rest, such as 403, 429 and 503, are about the moment or the caller. */
const LASTING_STATUSES = new Set([200, 203, 204, 206, 300, 301, 302, 303, 307, 308, 404, 410]);

/** Git reads a repository with POST. */
function isGitFetch({ method, headers }: WebRequest): boolean {
  return method === "POST" && headers["content-type"] === "application/x-git-upload-pack-request";
}

export function changesServer(request: WebRequest): boolean {
  return !/^(GET|HEAD|OPTIONS)$/.test(request.method) && !isGitFetch(request);
}

/** Whether any unit that asks the same may have the reply. */
export function isAnonymousRead(request: WebRequest): boolean {
  const { method, url, headers, body } = request;
  const isRead = isGitFetch(request)
    ? Number(headers["content-length"]) <= MAX_CACHED_QUERY_MB * 2 ** 20
    : /^(GET|HEAD)$/.test(method) && !body;
  const names = Object.keys(without(headers, INCIDENTAL));
  return isRead && !url.username && !url.password && !names.some((name) => CREDENTIAL.test(name));
}

/** So that the reply suits every client. */
export function forEveryone(request: WebRequest): WebRequest {
  return { ...request, headers: { ...without(request.headers, CONDITIONAL), ...UNCOMPRESSED } };
}

export function keyOf({ method, url, headers }: WebRequest, body: Buffer | undefined): string {
  const telling = Object.entries(without(headers, INCIDENTAL))
    .filter(([name, value]) => !(name.startsWith("accept") && (value === "*/*" || value === "*")))
    .sort();
  return hash("sha256", JSON.stringify([method, url.href.replace(/#.*/, ""), telling, body?.toString("base64")]));
}

export function isShareable({ status, headers }: WebReply): boolean {
  // A login form or a cookie gate works only with the cookie, which must be this unit's alone.
  const isRedirect = status >= 300 && status < 400;
  const startsSession = headers["set-cookie"] && (isRedirect || /no-store/i.test(String(headers["cache-control"])));
  return (
    LASTING_STATUSES.has(status) &&
    !startsSession &&
    !/event-stream|x-mixed-replace/i.test(String(headers["content-type"])) &&
    !(Number(headers["content-length"]) > MAX_CACHED_REPLY_MB * 2 ** 20)
  );
}
