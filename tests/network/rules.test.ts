/** Nothing here opens a socket: look-ups are answered from a table, and routes are only inspected. */
import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { canonicalHost, isLoopback, isPublicAddress, parseHostPattern } from "../../src/catalog/access/host-pattern.ts";
import { ConnectionLog, Egress, Refusal } from "../../src/gateway/network/egress.ts";
import type { Destination } from "../../src/gateway/network/firewall.ts";
import { grantTo, missingGrants } from "../../src/plan/grants.ts";

const [SITE, OTHER_SITE, OWN] = ["93.184.215.14", "93.184.215.15", "93.184.215.99"] as const;
const NAMES: Record<string, string[]> = {
  "example.com": [SITE],
  "docs.example.com": [OTHER_SITE],
  "api.example.com": [SITE],
  "wiki.example.com": ["10.1.2.3"],
  "mixed.example.com": ["169.254.169.254", SITE, "::1"],
  localhost: ["127.0.0.1", "::1"],
};

function unit(
  network: "public" | string[],
  allowNetwork: string[],
  { providers = [] as Destination[], proxy = "" } = {},
) {
  const lookedUp: string[] = [];
  const rules = grantTo({ network, tags: {} }, { allowNetwork }).access?.network;
  const egress = new Egress(rules, providers, () => 0, {
    async lookUp(name) {
      lookedUp.push(name);
      return NAMES[name] ?? Promise.reject(new Error("not found"));
    },
    ownAddresses: () => [OWN, "192.168.1.9"],
    proxyFor: () => proxy,
  });
  const addressesFor = (host: string, port = 443) =>
    egress.admit({ host: canonicalHost(host) ?? assert.fail(host), port }, true).then(
      ({ addresses }) => addresses,
      (error) => (error instanceof Refusal ? "refused" : "failed"),
    );
  return { egress, lookedUp, addressesFor };
}

test("no spelling of a loopback, private, link-local or other special address is public", () => {
  const special = `127.0.0.1 127.1 0x7f.1 0177.0.0.1 2130706433 0 0.0.0.0 １２７。０。０。１ 127.0.0.1. %31%32%37.0.0.1 10.0.0.1
    172.16.0.1 172.31.255.255 192.168.0.1 169.254.169.254 0xa9fea9fe 100.100.100.200 192.0.0.192 198.18.0.1 224.0.0.1
    240.0.0.1 255.255.255.255 168.63.129.16 :: ::1 [::1] ::ffff:127.0.0.1 [::FFFF:a9fe:a9fe] ::127.0.0.1 ::ffff:0:10.0.0.1
    64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1 fc00::1 fd00:ec2::254 fe80::1 fec0::1 ff02::1`;
  for (const host of special.split(/\s+/)) assert.equal(isPublicAddress(canonicalHost(host) ?? ""), false, host);
  for (const host of [SITE, "172.32.0.1", `::ffff:${SITE}`, "2606:2800:21f::1"]) assert.ok(isPublicAddress(host), host);
});

test("an IPv4 address is the same host as a number, in hex, in octal or mapped into IPv6", async () => {
  const property = fc.property(fc.ipV4(), (address) => {
    const parts = address.split(".").map(Number);
    const number = parts.reduce((sum, part) => sum * 256 + part);
    const octal = parts.map((part) => `0${part.toString(8)}`).join(".");
    for (const spelling of [`${number}`, `0x${number.toString(16)}`, octal, `[::ffff:${address}]`]) {
      assert.equal(canonicalHost(spelling), address);
    }
  });
  await fc.assert(property, { seed: 1 });
});

test("an entry that is not a host is refused, and no text makes the parser throw", async () => {
  const bad = ["", "*", "*.", "a.*.com", "https://a.com", "a.com/x", "a b", "u@a.com", "a.com:0", "a.com:70000"];
  for (const text of [...bad, "10.0.0.0/33", "10.1/16", "*.10.0.0.1"])
    assert.equal(parseHostPattern(text), undefined, text);
  await fc.assert(
    fc.property(
      fc.oneof(fc.string(), fc.stringMatching(/^[0-9a-f:./*[\]%]{0,24}$/)),
      (text) => void parseHostPattern(text),
    ),
    { seed: 1, numRuns: 2000 },
  );
});

test("the public internet is the public addresses of any name, less the host's own", async () => {
  const { addressesFor, egress } = unit("public", ["public"]);
  assert.deepEqual(await addressesFor("EXAMPLE.com."), [SITE]);
  assert.deepEqual(await addressesFor("mixed.example.com"), [SITE]);
  for (const host of ["wiki.example.com", "localhost", "169.254.169.254", OWN]) {
    assert.equal(await addressesFor(host), "refused", host);
  }
  assert.equal(await addressesFor("unknown.example"), "failed");
  assert.deepEqual(
    egress.connections.map(({ allowed }) => allowed),
    [true, true, false, false, false, false, true],
  );
});

test("an allowlist admits its names and their ports alone, and never looks up another", async () => {
  const { addressesFor, lookedUp } = unit(["*.example.com:443"], ["public"]);
  assert.deepEqual(await addressesFor("docs.example.com"), [OTHER_SITE]);
  assert.equal(await addressesFor("docs.example.com", 22), "refused");
  for (const host of ["example.com", "notexample.com", "docs.example.com.other.example", OTHER_SITE]) {
    assert.equal(await addressesFor(host), "refused", host);
  }
  assert.deepEqual(lookedUp, ["docs.example.com"]);
});

test("only the user's list opens a private address, and only to a task that asks for it", async () => {
  const wiki = "wiki.example.com";
  assert.equal(await unit([wiki], ["public"]).addressesFor(wiki), "refused");
  assert.equal(await unit(["10.0.0.0/8"], ["public"]).addressesFor("10.1.2.3"), "refused");
  assert.equal(await unit(["example.com"], ["public", wiki]).addressesFor(wiki), "refused");
  assert.deepEqual(await unit([wiki], ["*.example.com"]).addressesFor(wiki), ["10.1.2.3"]);
  assert.deepEqual(await unit("public", ["public", "10.1.0.0/16"]).addressesFor(wiki), ["10.1.2.3"]);
  const narrowed = unit(["10.0.0.0/8"], ["10.1.2.0/24"]);
  assert.deepEqual(await narrowed.addressesFor("10.1.2.3"), ["10.1.2.3"]);
  assert.equal(await narrowed.addressesFor("10.1.3.3"), "refused");

  const network = ["example.com", "10.0.0.5", "localhost:8080"];
  assert.deepEqual(missingGrants({ network }, { allowNetwork: ["public"] }).allowNetwork, network.slice(1));
});

test("a provider is refused by name, by address and by any other name of this host, even when listed", async () => {
  const providers = [
    { host: "api.example.com", port: 443 },
    { host: "localhost", port: 8000 },
  ];
  const { addressesFor } = unit("public", ["public", "api.example.com", "127.0.0.0/8", "192.168.0.0/16"], {
    providers,
  });
  assert.equal(await addressesFor("API.example.com."), "refused");
  assert.equal(await addressesFor(SITE), "refused");
  for (const host of ["127.0.0.9", "192.168.1.9"]) assert.equal(await addressesFor(host, 8000), "refused", host);
  assert.deepEqual(await addressesFor("example.com"), [SITE]);
  assert.deepEqual(await addressesFor("127.0.0.9", 8001), ["127.0.0.9"]);
});

test("the host's proxy is given the judged address, and a name only if it is listed or unknown here", async () => {
  const { addressesFor } = unit("public", ["public", "docs.example.com"], { proxy: "http://proxy.example:3128" });
  assert.deepEqual(await addressesFor("example.com"), [SITE]);
  assert.deepEqual(await addressesFor("docs.example.com"), []);
  assert.deepEqual(await addressesFor("unknown.example"), []);
  for (const host of ["wiki.example.com", "metadata.internal", "intranet"]) {
    assert.equal(await addressesFor(host), "refused", host);
  }
});

test("a flood of connections is counted, hides no new host, and stops being admitted when the log is full", () => {
  const log = new ConnectionLog();
  const add = (host: string) => log.add({ host, port: 443, allowed: true, startMs: 0 });
  for (let count = 0; count < 30_000; count++) add("example.com");
  assert.ok(add("late.example"));
  assert.equal(log.entries.length, 10_001);
  assert.equal(log.entries.at(-2)?.repeats, 20_000);
  assert.equal(Array.from({ length: 10_000 }, (_, index) => add(`${index}.example`)).at(-1), false);
});

test("loopback is known in every spelling, and nothing else is taken for it", () => {
  const addresses = ["127.0.0.1", "127.0.0.2", "127.255.255.254", "127.1", "0x7f.1", "2130706433", "127.0.0.1."];
  const ipv6 = ["::1", "[::1]", "0:0:0:0:0:0:0:1", "::ffff:127.0.0.1", "[::ffff:7f00:2]"];
  const names = ["localhost", "LOCALHOST", "localhost.", "app.localhost"];
  const own = [...addresses, ...ipv6, ...names, "0.0.0.0", "::", "[::]"];
  const alike = ["127.0.0.1.example.com", "localhost.example.com", "notlocalhost", "localhost@example.com"];
  const others = ["128.0.0.1", "127.0.0.256", "::2", "::ffff:10.0.0.1", "file:", "", ...alike];
  assert.deepEqual([...own, ...others].filter(isLoopback), own);
});
