import { lookup } from "node:dns/promises";
import { isIP } from "node:net";
import { networkInterfaces } from "node:os";
import { getProxyForUrl } from "proxy-from-env";
import { canonicalHost, isLoopback, isPublicAddress } from "../../catalog/access/host-pattern.ts";
import type { NetworkRules } from "../../plan/grants.ts";
import type { Connection } from "../record/trajectory.ts";
import { type Destination, Firewall } from "./firewall.ts";

/** A destination that the rules keep from the unit. Trying again cannot help. */
export class Refusal extends Error {}

export type RefusalListener = (destination: Destination, reason: string) => void;

/** What the run wants of one way out of a sandbox. */
export interface EgressOptions {
  /** Granted values, which nothing that is recorded may hold. */
  secrets?: string[];
  onRefusal?: RefusalListener;
}

/** How to reach a destination that has been allowed. */
export interface Route extends Destination {
  /** The addresses that were judged, and the only ones to connect to. Empty if `proxy` is to look the name up. */
  addresses: string[];
  proxy?: URL;
}

/** What routing needs to know of the host. */
interface HostNetwork {
  lookUp(name: string): Promise<string[]>;
  ownAddresses(): string[];
  /** Empty if the host would connect directly. */
  proxyFor(url: string): string;
}

const THIS_HOST: HostNetwork = {
  lookUp: async (name) => (await lookup(name, { all: true })).flatMap(({ address }) => canonicalHost(address) ?? []),
  ownAddresses: () =>
    Object.values(networkInterfaces()).flatMap((all = []) =>
      all.flatMap(({ address }) => canonicalHost(address) ?? []),
    ),
  proxyFor(url) {
    const proxy = getProxyForUrl(url);
    // To a bare host:port the library adds the destination's scheme, but such a proxy speaks plain HTTP.
    return Object.values(process.env).includes(proxy) ? proxy : proxy.replace(/^https:/, "http:");
  },
};

/** Nothing unless it is an http or https address. */
export function destinationOf(url: URL | null): Destination | undefined {
  const host = url && /^https?:$/.test(url.protocol) && canonicalHost(url.hostname);
  return host ? { host, port: Number(url.port || (url.protocol === "https:" ? 443 : 80)) } : undefined;
}

export function authorityOf({ host, port }: Destination): string {
  return `${isIP(host) === 6 ? `[${host}]` : host}:${port}`;
}

/** The one way out of a sandbox: every destination is judged and logged here. */
export class Egress {
  readonly #firewall: Firewall;
  readonly #providers: readonly Destination[];
  readonly #elapsedMs: () => number;
  readonly #network: HostNetwork;
  readonly #log = new ConnectionLog();
  #onRefusal: RefusalListener | undefined;

  constructor(
    rules: NetworkRules | undefined,
    providers: readonly Destination[],
    elapsedMs: () => number,
    network = THIS_HOST,
  ) {
    this.#firewall = new Firewall(rules);
    this.#providers = providers;
    this.#elapsedMs = elapsedMs;
    this.#network = network;
  }

  reportingTo(listener: RefusalListener | undefined): this {
    this.#onRefusal = listener;
    return this;
  }

  get connections(): Connection[] {
    return this.#log.entries.toSorted((a, b) => a.startMs - b.startMs);
  }

  /** False if it is refused whatever its address. */
  considers(destination: Destination): boolean {
    return this.#firewall.considers(destination);
  }

  /** Logs a connection that a replay stands in for. */
  note(destination: Destination, allowed: boolean): void {
    this.#log.add({ ...destination, startMs: this.#elapsedMs(), allowed });
  }

  /** Throws a `Refusal`, or the error of a failed look-up. A `known` address is judged in place of a look-up. */
  async admit(destination: Destination, isSecure: boolean, known?: string): Promise<Route> {
    const connection = { ...destination, startMs: this.#elapsedMs() };
    const route = await this.#route(destination, isSecure, known).catch((error) => {
      this.#log.add({ ...connection, allowed: !(error instanceof Refusal) });
      if (error instanceof Refusal) this.#onRefusal?.(destination, error.message.replace(/^\S+ is refused: /, ""));
      throw error;
    });
    if (this.#log.add({ ...connection, allowed: true })) return route;
    throw new Refusal("This task has connected to too many hosts.");
  }

  async #route(destination: Destination, isSecure: boolean, known: string | undefined): Promise<Route> {
    const refusal = (why: string) => new Refusal(`${authorityOf(destination)} is refused: ${why}.`);
    const isProvider = refusal("a model is reached only through the gateway");
    const isPrivate = refusal("it is not a public address, and the user has not listed it");
    if (!this.#firewall.considers(destination)) throw refusal("this task has not been granted it");
    const providers = this.#providers.filter(({ port }) => port === destination.port);
    if (providers.some(({ host }) => host === destination.host)) throw isProvider;

    const proxy = this.#proxyFor(destination, isSecure);
    const byName = proxy && !isIP(destination.host) && { ...destination, addresses: [], proxy };
    if (byName && this.#firewall.lists(destination)) return byName;
    const found = await this.#resolve(known ?? destination.host).catch((error) => {
      if (!proxy) throw error;
      return [];
    });
    if (byName && found.length === 0 && this.#firewall.permitsUnresolved(destination)) return byName;

    const own = this.#network.ownAddresses();
    const addresses = found.filter((address) => this.#firewall.permits(destination, address, own));
    if (addresses.length === 0) throw isPrivate;
    // Many sites share a public address, so there a name is judged by itself.
    const telling = addresses.filter((address) => isIP(destination.host) || !isPublicAddress(address));
    if (telling.length > 0 && (await this.#hostsAny(providers, telling, own))) throw isProvider;
    return { ...destination, addresses, proxy };
  }

  async #hostsAny(servers: readonly Destination[], addresses: string[], own: string[]): Promise<boolean> {
    const machineOf = (address: string) => (isLoopback(address) || own.includes(address) ? "this host" : address);
    const theirs = await Promise.all(servers.map(({ host }) => this.#resolve(host).catch(() => [])));
    return !new Set(theirs.flat().map(machineOf)).isDisjointFrom(new Set(addresses.map(machineOf)));
  }

  async #resolve(host: string): Promise<string[]> {
    return isIP(host) ? [host] : this.#network.lookUp(host);
  }

  #proxyFor(destination: Destination, isSecure: boolean): URL | undefined {
    if (isLoopback(destination.host)) return undefined;
    const proxy = this.#network.proxyFor(`${isSecure ? "https" : "http"}://${authorityOf(destination)}`);
    if (!proxy) return undefined;
    const url = URL.parse(proxy);
    if (!url || !destinationOf(url)) throw new Error("the host's proxy variable is not an http(s) address");
    return url;
  }
}

const MAX_IN_ORDER = 10_000;
const MAX_ENTRIES = 20_000;

/** Every connection in order at first, and then a count for each destination, so that a flood hides nothing. */
export class ConnectionLog {
  readonly entries: Connection[] = [];
  readonly #latest = new Map<string, Connection>();

  /** False if there is no room for it, in which case it must not be made. */
  add(connection: Connection): boolean {
    const key = `${connection.host} ${connection.port} ${connection.allowed}`;
    const same = this.#latest.get(key);
    if (same && this.entries.length >= MAX_IN_ORDER) {
      same.repeats = (same.repeats ?? 0) + 1;
      return true;
    }
    if (this.entries.length >= MAX_ENTRIES) return false;
    this.entries.push(connection);
    this.#latest.set(key, connection);
    return true;
  }
}
