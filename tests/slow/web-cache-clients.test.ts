import assert from "node:assert/strict";
import { cpSync, existsSync, readFileSync, realpathSync } from "node:fs";
import type { RequestListener } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { execa } from "execa";
import { GUEST_DIR } from "../../src/sandbox/layout.ts";
import { SITE_ADDRESS, SITE_FILES, startSite } from "../network/sites.ts";
import { FINISH, tasks } from "../support/agents.ts";
import { Project } from "../support/project.ts";

const SITE = "https://site.example";

const MAKE_SITE = `
  openssl req -x509 -newkey ed25519 -nodes -keyout key.pem -out ca.pem -subj /CN=site -addext subjectAltName=DNS:site.example
  git init -q repo && git -C repo -c user.name=t -c user.email=t@example.com commit -qm first --allow-empty
  tar -czf tiny.tgz package
  cd wheel && python3 -m zipfile -c ../tiny-1.0-py3-none-any.whl tiny.py tiny-1.0.dist-info`;

/** As Python checks by default from 3.13. */
const STRICT =
  "import ssl, urllib.request as u; c = ssl.create_default_context(); c.verify_flags |= ssl.VERIFY_X509_STRICT";

test("git, pip, npm and a harness's own Python trust the cache, and a second unit asks the site nothing", async () => {
  const files = new Project(SITE_FILES);
  await execa("sh", ["-ec", MAKE_SITE], { cwd: files.path });
  const read = (name: string) => readFileSync(join(files.path, name));
  const serve: RequestListener = async (request, response) => {
    const name = (request.url ?? "").replace(/\/$/, ".html");
    if (name.startsWith("/repo/")) {
      const isFetch = request.method === "POST";
      const { stdout } = await execa(
        "git",
        ["upload-pack", "--stateless-rpc", ...(isFetch ? [] : ["--advertise-refs"]), "repo"],
        {
          cwd: files.path,
          input: request,
          env: { GIT_PROTOCOL: "version=2" },
          encoding: "buffer",
          stripFinalNewline: false,
        },
      );
      response
        .setHeader("content-type", `application/x-git-upload-pack-${isFetch ? "result" : "advertisement"}`)
        .end(stdout);
    } else if (existsSync(join(files.path, name))) response.setHeader("content-type", "text/html").end(read(name));
    else response.writeHead(404).end();
  };
  using site = await startSite(serve, { key: read("key.pem"), cert: read("ca.pem") });
  // The host's proxy is what gives the site a name.
  using proxy = await startSite((_, response) => response.writeHead(403).end());
  proxy.server.on("connect", (_, client) => {
    client.on("error", () => {}).write("HTTP/1.1 200 OK\r\n\r\n");
    client.pipe(connect(site.port, SITE_ADDRESS).on("error", () => {})).pipe(client);
  });

  const python = (code: string) => `"$MATRIX_PREFIX/bin/python3" -c "${code}" | grep hello`;
  const commands = [
    `git clone ${SITE}/repo copy; git -C copy log | grep first`,
    `PYTHONPATH=$(ls pip-*.whl) python3 -m pip install --disable-pip-version-check -t . -i ${SITE}/simple tiny; ls tiny.py`,
    `${GUEST_DIR}/bin/matrix-guest npm/bin/npm-cli.js install --registry ${SITE} --no-audit --no-update-notifier ${SITE}/tiny.tgz; ls node_modules/tiny`,
    python(`import requests; print(requests.get('${SITE}/hello.txt').text)`),
    python(`import httpx; print(httpx.get('${SITE}/hello.txt').text)`),
    python(`${STRICT}; print(u.urlopen('${SITE}/hello.txt', context=c).read())`),
  ];
  const project = new Project({
    "harnesses/own/harness.yaml": { extends: "mini-swe-agent", api: "none", run: 'bash "$MATRIX_PROMPT_FILE"' },
    ...tasks({
      clients: {
        prompt: `exec 2>&1; set -ex; ${commands.join("; ")}; rm -r npm; ${FINISH}`,
        setup: `curl -fsS ${SITE}/hello.txt`,
        network: "public",
      },
    }),
  });
  const workspace = join(project.path, "tasks/clients/workspace");
  cpSync(join(realpathSync((await execa("which", ["npm"])).stdout), "../.."), join(workspace, "npm"), {
    recursive: true,
  });
  await execa("python3", ["-m", "pip", "download", "-q", "--no-deps", "-d", workspace, "pip==25.0.1"]);
  const scoreOf = async (run: string[]) => {
    await project.expect(0, "run", "--name", "a", "--web-cache", "--allow-network", "site.example", ...run);
    assert.deepEqual(await project.sql("select answer from attempts join units using (run, unit) where score < 1"), []);
  };
  // Without the site's certificate and proxy, which a build must not use.
  await project.matrix("run", "--name", "build", "--sealed");
  project.env = { NODE_EXTRA_CA_CERTS: join(files.path, "ca.pem"), HTTPS_PROXY: proxy.url, https_proxy: proxy.url };
  await scoreOf([]);
  const asked = site.requests.map(({ method, url }) => `${method} ${url}`);
  assert.ok(asked.includes("POST /repo/git-upload-pack"));
  await scoreOf(["--repeats", "2"]);
  assert.equal(site.requests.length, asked.length);
});
