import assert from "node:assert/strict";
import { once } from "node:events";
import { globSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { createGunzip } from "node:zlib";
import { execa } from "execa";
import { requireAllBundled } from "../../scripts/bundled-packages.ts";
import { assetPath } from "../../src/support/paths.ts";
import { Project } from "../support/project.ts";

const ADVISORY = { id: 1, title: "A made-up flaw", url: "", severity: "high", vulnerable_versions: "*" };

const read = (path: string) => readFileSync(assetPath(path), "utf8");

/** Found apart from the build's own account: the bundler heads each module that it has not minified with its path. */
function packagesInBundles(): string[] {
  const folders = globSync("dist/*.{js,cjs}", { cwd: assetPath() }).flatMap(
    (file) => read(file).match(/(?<=^\/\/ ).*node_modules\/(?:@[^/\n]+\/)?[^/\n]+/gm) ?? [],
  );
  const manifests = [...new Set(folders)].map((folder) => JSON.parse(read(`${folder}/package.json`)));
  return manifests.map(({ name, version }) => `${name} ${version}`);
}

test("npm audit asks about every package in the bundles, at its bundled version, and fails on an advisory", async () => {
  const asked = new Set<string>();
  await using registry = createServer(async (request, response) => {
    if (request.url !== "/-/npm/v1/security/advisories/bulk") return response.writeHead(404).end();
    const packages = (await json(request.pipe(createGunzip()))) as Record<string, string[]>;
    for (const [name, versions] of Object.entries(packages))
      for (const version of versions) asked.add(`${name} ${version}`);
    return response.end(JSON.stringify({ zod: [ADVISORY] }));
  });
  await once(registry.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(registry.address() as AddressInfo).port}`;
  const { exitCode, stdout } = await execa({
    reject: false,
  })`npm audit --prefix ${assetPath("dist/bundled")} --registry ${url} --noproxy 127.0.0.1 --no-update-notifier`;
  assert.match(stdout, /A made-up flaw/);
  assert.equal(exitCode, 1);

  const noticed = read("dist/licenses.txt").match(/(?<=^== )\S+ \S+/gm) ?? [];
  assert.deepEqual(asked, new Set([...packagesInBundles(), ...noticed]));
  // One of the host's, of the site's and of a sandbox's.
  for (const name of ["zod", "preact", "@modelcontextprotocol/sdk"])
    assert.ok(asked.has(`${name} ${JSON.parse(read(`node_modules/${name}/package.json`)).version}`), name);
});

test("the build refuses code in dist/ that no known bundle made", () => {
  const { path } = new Project({ "dist/site/copied.js": "" });
  assert.throws(() => requireAllBundled(path, []), /copied\.js comes from no known bundle/);
});
