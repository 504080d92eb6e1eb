import assert from "node:assert/strict";
import { realpathSync, rmSync } from "node:fs";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";
import { execa } from "execa";
import { inlineFile } from "../../src/catalog/files/files.ts";
import { packFiles } from "../../src/sandbox/archive.ts";
import { isSharedVolume, OWNER_LABEL } from "../../src/sandbox/docker/container-options.ts";
import { GUEST_COMMAND } from "../../src/sandbox/guest-sandbox.ts";
import { ASK_MODEL, FINISH, promptRunner, remoteModel, tasks } from "../support/agents.ts";
import { until } from "../support/containers.ts";
import { PrivateEngine, WITHOUT_PRIVATE_ENGINE } from "../support/private-engine.ts";
import { Project } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";

const BASE = process.env.MATRIX_BASE_IMAGE || "debian:bookworm-slim";
const skip = WITHOUT_PRIVATE_ENGINE;
const engine = skip ? (undefined as never) : await PrivateEngine.start();
after(() => engine?.[Symbol.asyncDispose]());

const docker = async (...args: string[]) => (await execa("docker", args, { env: engine.env })).stdout;
const listed = async (...args: string[]) => (await docker(...args)).split("\n").filter(Boolean).sort();
const images = () => listed("images", "--format", "{{.Repository}}:{{.Tag}}");
const containers = () => listed("ps", "--all", "--format", "{{.Names}}");
const allVolumes = () => listed("volume", "ls", "--quiet");
const volumes = async () =>
  (await allVolumes()).filter((name) => !isSharedVolume(name) && !/^matrix-claim-/.test(name));
const dockerfile = (megabytes: number) =>
  `ARG MATRIX_BASE_IMAGE\nFROM $MATRIX_BASE_IMAGE\nVOLUME /data\nRUN head -c ${megabytes}000000 /dev/urandom > /filler`;

function projectWith(files: ConstructorParameters<typeof Project>[0]): Project {
  const project = new Project({ ...promptRunner(), ...files });
  project.env = { ...engine.env };
  return project;
}

test("clean takes what is ours and old, and nothing of a live run's or anyone else's", { skip }, async (t) => {
  await engine.copyDefaultImage();
  const [sandbox = ""] = (await images()).filter((name) => name.startsWith("matrix/guest:"));
  const released = Promise.withResolvers<string>();
  await using provider = await startProvider(() => released.promise);
  const project = projectWith({ ...tasks({ built: FINISH }), "tasks/built/image/Dockerfile": dockerfile(3) });
  const elsewhere = projectWith(tasks({ plain: FINISH }));

  await project.expect(0, "run");
  const first = await images();
  await t.test("an image with a VOLUME leaves no volume, and a run leaves no lease", async () => {
    assert.deepEqual([await volumes(), await containers()], [[], []]);
  });

  await t.test("images that the project still uses stay", async () => {
    assert.match((await project.expect(0, "clean")).stdout, /^Removed 0 containers, 0 volumes and 0 images/);
  });

  await t.test("another project takes none of them, even with --all", async () => {
    for (const flags of [[], ["--all"]]) {
      const { stdout } = await elsewhere.expect(0, "clean", ...flags);
      assert.ok(stdout.endsWith(`Left alone: the images of the project in ${realpathSync(project.path)}.`), stdout);
      assert.deepEqual(await images(), first);
    }
  });

  await t.test("a live run in another folder keeps even the images that no container is using", async () => {
    project.write({
      "models.yaml": { models: { remote: remoteModel(provider.url) } },
      ...promptRunner("openai-chat"),
      ...tasks({ waits: ASK_MODEL }),
    });
    const running = project.matrix("run", "--name", "live", "--concurrency", "2");
    const count = "SELECT count(*) n FROM attempts WHERE run = 'live'";
    await until(
      async () => provider.requests.length > 0 && (await containers()).length === 1 && (await project.sql(count))[0]?.n,
    );

    const { stdout } = await elsewhere.expect(0, "clean", "--all");
    assert.match(stdout, /Left alone: all that belongs to 1 live run\./);
    assert.deepEqual(await images(), first);
    assert.match((await project.expect(2, "run", "--name", "live")).stderr, /already going on/);
    await elsewhere.expect(0, "run");

    running.kill("SIGKILL");
    await running;
    await until(async () => (await containers()).length === 0);
  });

  const theirs = { volume: "theirs", container: "their-container", image: "theirs:1" };
  await t.test(
    "a dry run lists what a killed run left and what an edit has superseded, and removes nothing",
    async () => {
      const label = ["--network", "none", "--label", `${OWNER_LABEL}=dead`];
      await docker("volume", "create", theirs.volume);
      await docker("create", "--name", theirs.container, ...label, sandbox, "true");
      await docker("commit", theirs.container, theirs.image);
      const built = (await images()).find((name) => name.startsWith("matrix/task:")) ?? "";
      await docker("create", ...label, built, ...GUEST_COMMAND);
      project.write({ "tasks/built/image/Dockerfile": dockerfile(4) });

      const before = [await images(), await containers(), await volumes()];
      const { stdout } = await project.expect(0, "clean", "--dry-run");
      assert.match(stdout, /^volume +matrix-lease-/m);
      assert.match(stdout, new RegExp(`^image +${built}$`, "m"));
      assert.match(stdout, /^Would remove 1 container, 1 volume and 1 image, with \d+\.\d MB/m);
      assert.deepEqual([await images(), await containers(), await volumes()], before);
    },
  );

  await t.test("a project on another machine keeps its images, though its folder is not here", async () => {
    const held = (await images()).filter((name) => name.startsWith("matrix/"));
    const labels = ["matrix.claim=/their/project", "matrix.claim.host=another", `matrix.claim.images=${held}`];
    await docker("volume", "create", ...labels.flatMap((label) => ["--label", label]), "remote");
    const { stdout } = await project.expect(0, "clean", "--all", "--dry-run");
    assert.match(stdout, / and 0 images.*^Left alone: the images of the project in \/their\/project\./ms);
    await docker("volume", "rm", "remote");
  });

  await t.test("a lease from another machine holds its images", async () => {
    const held = (await images()).filter((name) => name.startsWith("matrix/"));
    const labels = ["matrix.lease=remote", "matrix.lease.machine=another", `matrix.lease.images=${held}`];
    await docker("volume", "create", ...labels.flatMap((label) => ["--label", label]), "remote");
    assert.match((await project.expect(0, "clean", "--all", "--dry-run")).stdout, / and 0 images/);
    await docker("volume", "rm", "remote");
  });

  await t.test("the real thing removes them, with their build cache, and --all the rest that is ours", async () => {
    const cached = async () => JSON.stringify((await engine.docker.df()).BuildCache);
    const input = `FROM ${BASE}\nRUN touch /their-work`;
    const options = { version: "2", t: "gone", networkmode: "none" } as const;
    await text(await engine.docker.buildImage(packFiles([inlineFile("Dockerfile", input)]), options));
    await docker("rmi", "gone");
    assert.match(await cached(), /filler/);
    assert.match((await project.expect(0, "clean")).stdout, /^Removed 1 container, 1 volume and 1 image/m);
    assert.doesNotMatch(await cached(), /filler/);
    assert.match(await cached(), /their-work/);
    assert.deepEqual([await containers(), await volumes()], [[theirs.container], [theirs.volume]]);

    await docker("rm", theirs.container);
    await project.expect(0, "clean", "--all");
    assert.deepEqual(await images(), [
      BASE,
      ...first.filter((name) => /^matrix\/(default|guest)/.test(name)),
      theirs.image,
    ]);
    rmSync(elsewhere.path, { recursive: true });
    await project.expect(0, "clean", "--all");
    assert.deepEqual([await images(), await allVolumes()], [[BASE, theirs.image], [theirs.volume]]);
  });

  await t.test("images that no project is known to use go only with --all", async () => {
    for (const name of ["matrix/layered:1", "matrix/task:1"]) {
      const command = ["import", "--change", `LABEL matrix.image=${name}`, "-", name];
      await execa("docker", command, { env: engine.env, input: packFiles([inlineFile("name", name)]) });
    }
    assert.match((await project.expect(0, "clean")).stdout, / 0 images.*\nLeft alone: 2 images of no known project/);
    assert.match((await project.expect(0, "clean", "--all")).stdout, /^image +matrix\/task:1$/m);
  });
});
