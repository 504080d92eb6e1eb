import { type Authority, createAuthority } from "./authority.ts";
import { type CacheSettings, WebCache } from "./cache.ts";

/** What the units of a run share of the web. */
export class RunWeb {
  readonly cache: WebCache | undefined;
  #authority: Promise<Authority> | undefined;

  constructor(settings?: CacheSettings) {
    this.cache = settings && new WebCache(settings);
  }

  /** Made when it is first needed. */
  authority(): Promise<Authority> {
    this.#authority ??= createAuthority();
    return this.#authority;
  }
}
