import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import Docker from "dockerode";
import { execa } from "execa";
import { clientOptions } from "../../src/sandbox/docker/endpoint.ts";
import { connectToDocker } from "../../src/sandbox/docker/engine.ts";
import { defaultImageName, guestImageName } from "./images.ts";

/** In a network of its own, or being told to have no bridge would make it remove the usual engine's. */
export const DOCKERD = ["unshare", "--net", "dockerd"];

const NO_FIREWALL = ["--iptables=false", "--ip6tables=false", "--ip-forward=false", "--ip-masq=false"];

/** For a test's `skip` option. */
export const WITHOUT_PRIVATE_ENGINE =
  process.getuid?.() === 0 && !(await execa("dockerd", ["--version"], { reject: false })).failed
    ? false
    : "a private engine needs root and dockerd";

/** A Docker engine with a data root and a socket of its own, for tests that kill an engine or remove its images. */
export class PrivateEngine implements AsyncDisposable {
  readonly #folder = mkdtempSync(join(tmpdir(), "engine-"));
  /** For `Project.env`. */
  readonly env = { DOCKER_HOST: `unix://${join(this.#folder, "docker.sock")}` };
  readonly docker = new Docker(clientOptions({ address: this.env.DOCKER_HOST }));
  #daemon: ChildProcess | undefined;
  #command = DOCKERD;

  /** `settings` are those of daemon.json. The engine has no image at first, and no bridge unless `bridge` is empty. `commandIn` may wrap `DOCKERD`. */
  static async start(settings: object = {}, commandIn?: (folder: string) => string[]): Promise<PrivateEngine> {
    // Where tests go without the usual engine, they start no other.
    await connectToDocker();
    const engine = new PrivateEngine();
    writeFileSync(
      engine.#path("daemon.json"),
      JSON.stringify({ "data-root": engine.#path("data"), bridge: "none", ...settings }),
    );
    if (commandIn) engine.#command = commandIn(engine.#folder);
    await engine.restart();
    return engine;
  }

  /** Copies the default image, its base and the guest from the usual engine, so that a run here builds nothing. */
  async copyDefaultImage(...others: string[]): Promise<void> {
    await this.copyImages(
      process.env.MATRIX_BASE_IMAGE || "debian:bookworm-slim",
      await defaultImageName(),
      await guestImageName(),
      ...others,
    );
  }

  async copyImages(...names: string[]): Promise<void> {
    const { address } = await connectToDocker();
    await execa("docker", ["--host", address, "save", ...names], { buffer: false }).pipe("docker", ["load"], {
      env: this.env,
    });
  }

  /** The start of a command that runs in the engine's network, which is linked to no other. */
  get inItsNetwork(): string[] {
    return ["nsenter", `--net=/proc/${this.#daemon?.pid}/ns/net`];
  }

  /** Ends the daemon as a crash would. Its containers' processes outlive it until `restart`. */
  kill(): Promise<void> {
    return this.#end("SIGKILL");
  }

  /** With SIGSTOP, it takes connections and answers none. */
  signal(signal: "SIGSTOP" | "SIGCONT"): void {
    this.#daemon?.kill(signal);
  }

  /** Starts the daemon on the same data, after stopping it if it runs. */
  async restart(): Promise<void> {
    await this.#end("SIGTERM");
    // An engine that was killed leaves these, and the next would take it to be alive.
    for (const name of ["pid", "exec/containerd/containerd.pid"]) rmSync(this.#path(name), { force: true });
    const places = { "config-file": "daemon.json", "exec-root": "exec", pidfile: "pid" };
    const flags = Object.entries(places).map(([flag, name]) => `--${flag}=${this.#path(name)}`);
    const log = openSync(this.#path("log"), "a");
    const [program, ...words] = this.#command;
    this.#daemon = spawn(program, [...words, ...NO_FIREWALL, ...flags, `--host=${this.env.DOCKER_HOST}`], {
      stdio: ["ignore", log, log],
    });
    closeSync(log);
    while (!(await this.docker.ping().catch(() => false))) {
      if (!this.#isRunning) throw new Error(`the engine did not start:\n${readFileSync(this.#path("log"), "utf8")}`);
      await sleep(100);
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    // Only a running daemon can end its containers and undo their mounts.
    if (!this.#isRunning) await this.restart();
    await this.#end("SIGTERM");
    for (const name of ["exec/netns/default", "data"].map((name) => this.#path(name)).filter(existsSync)) {
      await execa("umount", [name], { reject: false });
    }
    rmSync(this.#folder, { recursive: true, force: true });
  }

  get #isRunning(): boolean {
    return this.#daemon?.exitCode === null && this.#daemon.signalCode === null;
  }

  async #end(signal: NodeJS.Signals): Promise<void> {
    if (!this.#daemon || !this.#isRunning) return;
    this.#daemon.kill(signal);
    await once(this.#daemon, "exit");
  }

  #path(name: string): string {
    return join(this.#folder, name);
  }
}
