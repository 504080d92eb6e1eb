import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import * as z from "zod";
import { hostField } from "../../catalog/access/access.ts";
import { findYaml } from "../../catalog/files/definition-file.ts";
import { YamlFile } from "../../catalog/yaml/yaml-file.ts";
import type { Cookie } from "./page-reader/protocol.ts";

export const KNOWN_SITES = ["shopping_admin", "shopping", "gitlab", "reddit", "map", "wikipedia", "homepage"];

const address = z
  .string()
  .trim()
  .regex(/^https?:\/\/[^\s/@]+(\/\S*)?$/i, "expected an address such as http://shop.lan:7770")
  .refine((text) => URL.canParse(text), "is not a valid address")
  .transform((text) => text.replace(/\/+$/, ""));

export const sitesFile = z.strictObject({
  sites: z.record(z.string(), address),
  other_hosts: z.array(hostField).default([]),
});

const storageState = z.object({
  cookies: z.array(
    z.object({
      name: z.string(),
      value: z.string(),
      domain: z.string(),
      path: z.string().default("/"),
      secure: z.boolean().default(false),
      httpOnly: z.boolean().default(false),
    }),
  ),
});

/** What the user says of the sites that they host: their addresses in webarena.yaml, and their logins in .auth/. */
export class Sites {
  readonly addresses: ReadonlyMap<string, string>;
  readonly otherHosts: string[];
  readonly #folders: string[];
  readonly #logins = new Map<string, Cookie[]>();

  /** Looks beside the tasks, then in the root of WebArena's checkout, then in the project. */
  constructor(source: string, project: string) {
    const folder = dirname(resolve(source));
    this.#folders = [folder, ...(basename(folder) === "config_files" ? [dirname(folder)] : []), resolve(project)];
    const path = this.#folders.map((each) => findYaml(each, "webarena")).find(Boolean);
    const fields = path ? YamlFile.read(path).parse(sitesFile) : undefined;
    this.addresses = new Map(Object.entries(fields?.sites ?? {}).map(([name, url]) => [name.toLowerCase(), url]));
    this.otherHosts = fields?.other_hosts ?? [];
  }

  /** Replaces `__SHOPPING__` and the like in every text of `data`. */
  fillIn<Data>(data: Data): Data {
    const fill = (text: string) =>
      text.replace(/__([A-Z][A-Z_]*?)__/g, (whole, name) => this.addresses.get(name.toLowerCase()) ?? whole);
    return JSON.parse(JSON.stringify(data), (_, value) => (typeof value === "string" ? fill(value) : value));
  }

  /** Only the file's name is the task's to choose, so that it cannot reach any other file of the host. */
  cookiesIn(name: string): Cookie[] | undefined {
    const path = this.#folders
      .map((folder) => join(realpathSync.native(folder), ".auth", name))
      .find((each) => /^[\w.-]+\.json$/.test(name) && existsSync(each) && realpathSync.native(each) === each);
    if (path && !this.#logins.has(name)) this.#logins.set(name, YamlFile.read(path).parse(storageState).cookies);
    return this.#logins.get(name);
  }
}
