import { isIP } from "node:net";
import {
  covers,
  type HostPattern,
  hostPatternOf,
  isLocalName,
  isPublicAddress,
} from "../../catalog/access/host-pattern.ts";
import type { NetworkRules } from "../../plan/grants.ts";

export interface Destination {
  /** As `canonicalHost` spells it. */
  host: string;
  port: number;
}

/** Says where a unit may connect. It looks nothing up. */
export class Firewall {
  readonly #public: boolean;
  readonly #hosts: HostPattern[];
  readonly #listed: HostPattern[];

  constructor(rules: NetworkRules | undefined) {
    this.#public = rules?.public ?? false;
    this.#hosts = rules?.hosts.map(hostPatternOf) ?? [];
    this.#listed = rules?.listed.map(hostPatternOf) ?? [];
  }

  /** Whether the user named it, so that it may be at any address. */
  lists(destination: Destination): boolean {
    return includes(this.#listed, destination);
  }

  /** A name that fails this is never looked up, since a query alone can carry data out. */
  considers(destination: Destination): boolean {
    return this.#public || this.lists(destination) || includes(this.#hosts, destination);
  }

  /** `ownAddresses` are the host's, which lead behind its firewall even when they are public. */
  permits(destination: Destination, address: string, ownAddresses: readonly string[]): boolean {
    if (!this.considers(destination)) return false;
    if (this.lists(destination) || this.lists({ ...destination, host: address })) return true;
    return isPublicAddress(address) && !ownAddresses.includes(address);
  }

  /** For a name that only the host's proxy can look up. */
  permitsUnresolved(destination: Destination): boolean {
    return this.considers(destination) && !isLocalName(destination.host);
  }
}

function includes(patterns: readonly HostPattern[], { host, port }: Destination): boolean {
  const family = isIP(host);
  const exactly = family ? { address: host, bits: family === 6 ? 128 : 32 } : { name: host, subdomains: false };
  return patterns.some((pattern) => covers(pattern, { ...exactly, port }));
}
