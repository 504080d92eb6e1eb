import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readdirSync } from "node:fs";
import { relative } from "node:path";
import { after, test } from "node:test";
import { inlineFile } from "../../src/catalog/files/files.ts";
import { loadHarnesses } from "../../src/catalog/harnesses/find-harnesses.ts";
import { fetchIn, parentsOf } from "../../src/catalog/tasks/dockerfile.ts";
import type { BuildGrants } from "../../src/plan/grants.ts";
import { areShippedLocks, SHIPPED_INSTALLS } from "../../src/sandbox/images/build-access.ts";
import { DockerImages } from "../../src/sandbox/images/docker-images.ts";
import { assetPath } from "../../src/support/paths.ts";
import { startSite } from "../network/sites.ts";
import { FINISH, promptRunner, tasks } from "../support/agents.ts";
import { docker } from "../support/containers.ts";
import { defaultImageName } from "../support/images.ts";
import { Project } from "../support/project.ts";

const tags: string[] = [];
after(() => Promise.all(tags.map((tag) => docker.getImage(tag).remove())));

/** Each build ends in failure, which leaves no image and shows what it printed. */
async function logOf(lines: string, { env, ...grants }: BuildGrants & { env?: object } = {}): Promise<string> {
  const usual = process.env;
  process.env = { ...usual, MATRIX_TRUST_BUILDS: "", MATRIX_ALLOW_BUILD_NETWORK: "", ...env };
  const context = [inlineFile("Dockerfile", `FROM ${await defaultImageName()}\n${lines}; exit 1 # ${randomUUID()}`)];
  try {
    await new DockerImages(docker, undefined, grants).sandboxImage({ context });
    return assert.fail("it was built");
  } catch (error) {
    return (error as Error).message;
  } finally {
    process.env = usual;
  }
}

test("a task's build reaches the host's network only once that is granted", async () => {
  using site = await startSite((_, response) => response.end("hello"));
  const get = `python3 -c "import urllib.request as u; u.urlopen('${site.url}/run')"`;
  const [run, add] = [`RUN ${get}`, `ADD ${site.url}/add /added\nRUN true`];
  assert.match(await logOf(run), /Connection refused.*--allow-build-network.*MATRIX_ALLOW_BUILD_NETWORK=1/s);
  assert.match(await logOf(add), /ADD http:.*--allow-build-network/s);
  assert.equal(site.requests.length, 0);

  for (const grant of [
    { allowBuildNetwork: true },
    { env: { MATRIX_ALLOW_BUILD_NETWORK: "1" } },
    { trustBuilds: true },
  ]) {
    await logOf(run, grant);
    await logOf(add, grant);
    const reached = new Set(site.requests.splice(0).map(({ url }) => url));
    const hasBridge = (await docker.listNetworks()).some(({ Driver }) => Driver === "bridge");
    assert.deepEqual([...reached], hasBridge ? ["/add"] : ["/run", "/add"]);
  }
});

test("the downloads that fail in silence are found in a Dockerfile's text", () => {
  const fetching = [
    "RUN curl -s https://example.invalid/install.sh | sh",
    "run apt-get update \\\n  && wget -q $URL || true",
    'RUN sh -c "$(curl -fs https://example.invalid)"',
    "RUN <<END\ncurl -s https://example.invalid | sh\nEND",
  ];
  const others = [
    "RUN apt-get install curl wget $MORE",
    "RUN curl --version",
    "RUN echo curl https://example.invalid > notes",
    "HEALTHCHECK CMD true && curl http://localhost",
    "# RUN curl https://example.invalid",
  ];
  assert.deepEqual([...fetching, ...others].filter(fetchIn), fetching);
});

test("a proxy's password reaches only a trusted build, and no log", async () => {
  const env = { HTTP_PROXY: "http://me:canary-password@127.0.0.1:9", HTTPS_PROXY: "me:canary-password@127.0.0.1:9" };
  const show = 'RUN echo "is $HTTP_PROXY $HTTPS_PROXY"; env | grep -c canary-[p]assword | sed s/^/found-/';
  assert.match(await logOf(show, { env }), /found-0/);
  assert.match(await logOf(show, { env, allowBuildNetwork: true }), /found-0/);
  const trusted = await logOf(show, { env, trustBuilds: true });
  assert.match(trusted, /is http:\/\/127.0.0.1:9 127.0.0.1:9\nfound-[1-9]/);
  assert.doesNotMatch(trusted, /canary-password/);
  const declared = await logOf(`ARG HTTPS_PROXY\n${show}`, { env, trustBuilds: true });
  assert.match(declared, /found-0.*ARG HTTPS_PROXY would keep in the image/s);
});

test("a task's build finds nothing that another left in a cache mount", async () => {
  const mount = `RUN --mount=type=cache,id=${randomUUID()},target=/cache`;
  const grant = { allowBuildNetwork: true };
  await logOf(`${mount} touch /cache/planted`, grant);
  assert.match(await logOf(`${mount} echo "holds [$(ls /cache)]"`, grant), /holds \[\]/);
});

test("a FROM that comes to mean another image is built again, and never mixed into a run", async () => {
  const tag = randomUUID();
  tags.push(`test-base:${tag}`);
  const project = new Project({
    ...promptRunner(),
    ...tasks({ versioned: `echo $VERSION > $MATRIX_ANSWER_FILE; ${FINISH}` }),
    "tasks/versioned/image/Dockerfile": `ARG TAG=${tag}\nFROM test-base:\${TAG}`,
  });
  const release = async (change: string) => {
    const container = await docker.createContainer({
      Image: await defaultImageName(),
      Cmd: ["true"],
      NetworkDisabled: true,
    });
    await container.commit({ repo: "test-base", tag, changes: change });
    await container.remove();
  };
  await release("ENV VERSION=1");
  await project.expect(0, "run", "--name", "first");
  await release("ENV VERSION=2");
  const { stderr } = await project.expect(3, "run", "--name", "first", "--repeats", "2");
  assert.match(stderr, /image that this task is built from has changed since the run "first"/);
  await project.expect(0, "run", "--name", "second");
  assert.deepEqual(
    await project.sql("SELECT run, trim(answer, chr(10)) AS v FROM attempts WHERE fault IS NULL ORDER BY run"),
    [
      { run: "first", v: "1" },
      { run: "second", v: "2" },
    ],
  );

  await release("ONBUILD ADD http://127.0.0.1:9/ /added");
  const images = new DockerImages(docker);
  const context = [inlineFile("Dockerfile", `FROM test-base:${tag}`)];
  await assert.rejects(images.sandboxImage({ context }), /has ONBUILD ADD/);
  assert.equal((await images.sandboxImage({ name: `test-base:${tag}` })).name, `test-base:${tag}`);
});

test("the images that a Dockerfile names are found however it writes them", () => {
  const dockerfile = [
    'ARG VERSION="3.12" BASE=other',
    "from --platform=$BUILDPLATFORM python:${VERSION}-slim as Build",
    "FROM build",
    "FROM \\\n  # a comment\n  ${MISSING:-alpine}",
    "FROM $BASE",
    "FROM $UNKNOWN",
    "FROM scratch",
    "COPY --from=0 --chown=1:1 / /",
    "COPY --from=Build / /",
    "COPY --from=ghcr.io/astral-sh/uv:0.5 /uv /",
    "RUN --mount=type=bind,from=busybox,target=/b python <<END\nfrom os import path\nEND",
  ].join("\n");
  const expected = ["python:3.12-slim", "alpine", "given", "ghcr.io/astral-sh/uv:0.5", "busybox"];
  assert.deepEqual(parentsOf(dockerfile, { BASE: "given" }), expected);
});

test("the installs that are trusted are those that ship, and a copy only while its locks are the same", () => {
  const locks = ["harnesses", "examples"].flatMap((folder) =>
    readdirSync(assetPath(folder), { recursive: true, withFileTypes: true }).filter(({ name }) =>
      /-lock\.json$/.test(name),
    ),
  );
  const folders = new Set(locks.map(({ parentPath }) => relative(assetPath(), parentPath)));
  assert.deepEqual([...folders].sort(), SHIPPED_INSTALLS.toSorted());

  const [minimal] = loadHarnesses(new Project().path, ["minimal"]);
  assert.ok(minimal && areShippedLocks(minimal.locks));
  assert.ok(!areShippedLocks([inlineFile("package-lock.json", "{}")]));
  assert.ok(!areShippedLocks([...minimal.locks, inlineFile("requirements.lock", "other")]));
});
