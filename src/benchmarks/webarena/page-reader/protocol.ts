export const REQUEST_FILE = "request.json";
/** A list with the text of each page. */
export const TEXTS_FILE = "texts.json";

export interface Cookie {
  name: string;
  value: string;
  domain: string;
  path: string;
  secure: boolean;
  httpOnly: boolean;
}

export interface PageQuery {
  /** An address; `last` for the page that is open, at first the agent's final one; `last-post` for that page's forum post. */
  url: string;
  /** JavaScript for the page: statements, then an expression that gives its text. */
  preparations: string[];
  expression: string;
}

export interface ReadRequest {
  /** A final page anywhere else counts as empty. */
  origins: string[];
  finalUrlFile: string;
  cookies: Cookie[];
  pages: PageQuery[];
}

/** The address in what an agent wrote, if that is one address and nothing else. */
export function reportedUrl(text: string): URL | undefined {
  const url = /[\r\n]/.test(text.trim()) ? null : URL.parse(text.trim());
  return url && /^https?:$/.test(url.protocol) && !url.username ? url : undefined;
}
