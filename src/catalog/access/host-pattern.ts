import ipaddr from "ipaddr.js";

/** One entry of an allowlist. Without a port it stands for every port. */
export type HostPattern = { port?: number } & (
  | { name: string; subdomains: boolean }
  | { address: string; bits: number }
);

/** In a public range, but it leads to the machine under an Azure guest. */
const AZURE_HOST_AGENT = "168.63.129.16";

export const HOST_PATTERN_HINT =
  "expected a host such as example.com, *.example.com, example.com:8080, 10.0.0.5 or 10.0.0.0/24, with no http:// or path";

/** A host in its one usual spelling, whether it was written in capitals, as 0x7f.1 or as ::ffff:127.0.0.1. */
export function canonicalHost(host: string): string | undefined {
  const bare = host.replace(/^\[(.*)\]$/, "$1");
  if (/[\s/\\?#@*]/.test(bare)) return undefined;
  const parsed = URL.parse(`http://${bare.includes(":") ? `[${bare}]` : bare}`)?.hostname.replace(/^\[|[\].]$/g, "");
  if (!parsed) return undefined;
  if (ipaddr.isValid(parsed)) return ipaddr.process(parsed).toString();
  return parsed.length <= 253 && /^[\w-]+(\.[\w-]+)*$/.test(parsed) ? parsed : undefined;
}

export function parseHostPattern(text: string): HostPattern | undefined {
  if (text.includes("/")) {
    const [base = "", bits] = text.split("/");
    // 10.1/16 and 010.0.0.0/8 mean different things to different programs.
    const isPlain = ipaddr.IPv4.isValidFourPartDecimal(base) || canonicalHost(base)?.includes(":");
    const address = isPlain && ipaddr.isValidCIDR(text) && canonicalHost(base);
    return address ? { address, bits: Number(bits) } : undefined;
  }
  const [, written = text, digits] = /^([^:]+|\[.+\]):(\d+)$/.exec(text) ?? [];
  const port = digits === undefined ? undefined : Number(digits);
  const subdomains = written.startsWith("*.");
  const host = canonicalHost(written.slice(subdomains ? 2 : 0));
  if (!host || port === 0 || (port ?? 0) > 65_535) return undefined;
  if (!ipaddr.isValid(host)) return { name: host, subdomains, port };
  return subdomains ? undefined : { address: host, bits: host.includes(":") ? 128 : 32, port };
}

/** Whether all that `inner` stands for is within `outer`. */
export function covers(outer: HostPattern, inner: HostPattern): boolean {
  if (outer.port !== undefined && outer.port !== inner.port) return false;
  if ("name" in outer && "name" in inner) {
    return outer.name === inner.name
      ? outer.subdomains === inner.subdomains
      : outer.subdomains && inner.name.endsWith(`.${outer.name}`);
  }
  if ("name" in outer || "name" in inner) return false;
  const [range, address] = [ipaddr.parse(outer.address), ipaddr.parse(inner.address)];
  return range.kind() === address.kind() && outer.bits <= inner.bits && address.match(range, outer.bits);
}

/** False for loopback, private, link-local and every other special range, and for IPv6 that may wrap one of them. */
export function isPublicAddress(address: string): boolean {
  const parsed = ipaddr.process(address);
  if (parsed.toString() === AZURE_HOST_AGENT) return false;
  return parsed.range() === "unicast" && (parsed.kind() === "ipv4" || parsed.match(ipaddr.parse("2000::"), 3));
}

/** Whether a host, however it is spelt, is an address of the machine that connects to it. So are 0.0.0.0 and `::`. */
export function isLoopbackAddress(host: string): boolean {
  const address = canonicalHost(host) ?? "";
  return ipaddr.isValid(address) && ["loopback", "unspecified"].includes(ipaddr.parse(address).range());
}

/** Such an address, or a name that RFC 6761 keeps for it. */
export function isLoopback(host: string): boolean {
  return isLoopbackAddress(host) || /(^|\.)localhost$/.test(canonicalHost(host) ?? "");
}

/** A name that only a private network can answer for. */
export function isLocalName(name: string): boolean {
  return !name.includes(".") || /\.(localhost|local|localdomain|internal|lan|home\.arpa)$/.test(name);
}

/** For a host that has been validated already. */
export function hostPatternOf(text: string): HostPattern {
  const pattern = parseHostPattern(text);
  if (!pattern) throw new Error(`"${text}": ${HOST_PATTERN_HINT}`);
  return pattern;
}
