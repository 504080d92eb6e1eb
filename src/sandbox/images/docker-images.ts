import { resolve } from "node:path";
import type Docker from "dockerode";
import type { Harness } from "../../catalog/harnesses/harness.ts";
import { type BuildContext, type TaskImage, taskImageKey } from "../../catalog/tasks/task.ts";
import type { BuildGrants } from "../../plan/grant-flags.ts";
import { digestOf } from "../../support/digest.ts";
import { messageOf, RefusedError, UnitError } from "../../support/errors.ts";
import { assetPath } from "../../support/paths.ts";
import { remembered } from "../../support/remembered.ts";
import { nativePlatformOf } from "../docker/engine.ts";
import type { AfterBuild, BuildSubject, ImageSource, SandboxImage } from "../sandbox.ts";
import { accessFor, authorOfInstall, describeWithheld, NetworkNeeded, OFFLINE } from "./build-access.ts";
import { buildImage, inspectImage, pullImage, pullVariant, takeFiles } from "./engine.ts";
import { Eviction } from "./eviction.ts";
import { withoutLogins } from "./host-settings.ts";
import type { ImageLease } from "./lease.ts";
import { checkLocks } from "./locks.ts";
import { pullAsOwn } from "./own-images.ts";
import { lockRecipes } from "./prefix-recipes.ts";
import { type Author, type BuildAccess, lineageOf, type Recipe } from "./recipe.ts";
import { defaultRecipe } from "./recipes.ts";
import { baseImage, baseImageName, existing, type ImageFinder, partsOf, taskImage } from "./sandbox-recipe.ts";
import { buildSealed } from "./sealed-build.ts";
import { authorOf, requireNetworkFor } from "./task-recipe.ts";

export interface BuildEvent {
  image: string;
  state: "started" | "finished";
}

export interface ImageOptions extends BuildGrants {
  /** Keeps `matrix clean` from the images that are found or built. */
  lease?: ImageLease;
}

/** Finds or builds the images of sandboxes. An outcome, good or bad, is remembered until `room` lets its image go. */
export class DockerImages implements ImageSource {
  readonly room: Eviction | undefined;
  readonly #docker: Docker;
  readonly #onBuild?: (event: BuildEvent) => void;
  readonly #options: ImageOptions;
  readonly #finder: ImageFinder = {
    named: (name, remedy) => this.#pulled(name, remedy),
    variant: (variant, name, platform) => this.#variant(variant, name, platform),
    built: (recipe) => this.#built(recipe),
    accessOf: (author) => this.#accessOf(author),
    platform: () => nativePlatformOf(this.#docker),
  };
  readonly #access = new Map<Author, Promise<BuildAccess>>();
  readonly #images = new Map<string, Promise<Docker.ImageInspectInfo>>();
  /** By identity, so that thousands of units hash a task's context and a harness's locks only once. */
  readonly #sandboxes = new Map<string | BuildContext | undefined, Map<Harness | undefined, Promise<SandboxImage>>>();

  constructor(docker: Docker, onBuild?: (event: BuildEvent) => void, options: ImageOptions = {}) {
    this.#options = options;
    this.#docker = docker;
    this.#onBuild = onBuild;
    this.room =
      options.lease &&
      new Eviction(docker, options.lease, (tasks, names) => {
        for (const task of tasks) this.#sandboxes.delete(task);
        for (const name of names) this.#images.delete(name);
      });
  }

  async sandboxImage(task: TaskImage | undefined, harness?: Harness): Promise<SandboxImage> {
    const installed = harness?.install && harness;
    const forTask = remembered(this.#sandboxes, task && taskImageKey(task), () => new Map());
    return rememberedUnlessFull(forTask, installed, () => this.#sandbox(task, installed));
  }

  /** First what can be told without building, then a build of each Dockerfile that gets no network. */
  async checkBuilds(subjects: readonly BuildSubject[], signal?: AbortSignal, afterBuild?: AfterBuild): Promise<void> {
    const refusing = (source: string) => (error: unknown) => {
      if (error instanceof NetworkNeeded) throw new RefusedError(`${source}: ${error.message}`);
      // Any other failure is remembered, and is an error of the units that need this image.
      if (!(error instanceof UnitError)) throw error;
    };
    for (const subject of subjects) await this.#requireNetwork(subject).catch(refusing(subject.source));
    for (const subject of subjects) {
      if (signal?.aborted) return;
      if (!("image" in subject) || (await this.#accessOf(authorOf(subject.image))).network !== "none") continue;
      await taskImage(subject.image, this.#finderFor(subject.image)).catch(refusing(subject.source));
      await afterBuild?.(subject.image);
    }
  }

  /** Resolves a harness's `install` afresh, inside a build, and gives the content of each lock by its name. */
  async resolveLocks(harness: Harness): Promise<Map<string, Buffer>> {
    const locks = new Map<string, Buffer>();
    for (const { recipe, names } of lockRecipes(harness, defaultRecipe(await baseImage(this.#finder)))) {
      await this.#requireDownloads(recipe.subject, recipe.author?.() ?? "matrix");
      await this.#built(recipe);
      for (const [name, content] of await takeFiles(this.#docker, recipe.name, "/lock", names))
        locks.set(name, content);
    }
    return locks;
  }

  async #sandbox(task: TaskImage | undefined, harness: Harness | undefined): Promise<SandboxImage> {
    if (harness) {
      checkLocks(harness);
      await this.#requireNetwork({ source: harness.source, harness });
    }
    const parts = await partsOf(task, harness, this.#finderFor(task));
    const referenceTo = async (recipe: Recipe, source: string) => ({
      name: recipe.name,
      id: (await this.#built(recipe)).Id,
      series: digestOf([source, lineageOf(recipe).at(-1)]),
    });
    const [image, guest, prefix] = await Promise.all([
      "id" in parts.image ? parts.image.details : this.#built(parts.image),
      referenceTo(parts.guest, assetPath()),
      harness && parts.prefix && referenceTo(parts.prefix, resolve(harness.source)),
    ]);
    const env = Object.fromEntries((image.Config.Env ?? []).map((variable) => variable.split(/=(.*)/s, 2)));
    const { User, WorkingDir, Entrypoint, Cmd } = image.Config;
    const { name, id, platform } = "id" in parts.image ? parts.image : existing(parts.image.name, image);
    const start = { workdir: WorkingDir || "/", entrypoint: [Entrypoint ?? []].flat(), command: Cmd ?? [] };
    return { name, id, guest, prefix, platform, origin: parts.origin, env, user: User || undefined, ...start };
  }

  #finderFor(task: TaskImage | undefined): ImageFinder {
    const { room } = this;
    if (!task || !room) return this.#finder;
    return {
      ...this.#finder,
      named: (name, remedy) => room.holdFor(task, name, () => this.#pulled(name, remedy)),
      built: (recipe) => room.holdFor(task, recipe.name, () => this.#built(recipe)),
    };
  }

  #accessOf(author: Author): Promise<BuildAccess> {
    const ask = () =>
      accessFor(this.#docker, author, this.#options).catch((error) => {
        throw new UnitError("image", `Could not list the engine's networks.\n${messageOf(error)}`);
      });
    return remembered(this.#access, author, ask);
  }

  async #requireNetwork(subject: BuildSubject): Promise<void> {
    if ("image" in subject) requireNetworkFor(subject.image, await this.#accessOf(authorOf(subject.image)));
    else await this.#requireDownloads(`harness "${subject.harness.name}"`, authorOfInstall(subject.harness));
  }

  /** Even if the image is there already, or a command would work on one engine and fail on the next. */
  async #requireDownloads(subject: string, author: Author): Promise<void> {
    if ((await this.#accessOf(author)).network === "none") throw new NetworkNeeded(subject, author);
  }

  #pulled(name: string, remedy: string): Promise<Docker.ImageInspectInfo> {
    const pull = () => this.#announced(name, () => pullImage(this.#docker, name));
    // The base image is never removed, or all that is built on it could have to be built again.
    const make = this.room && name !== baseImageName() ? () => pullAsOwn(this.#docker, name, pull) : pull;
    return this.#ensured([name], make, `Could not pull ${name}. ${remedy}`);
  }

  #variant(variant: string, name: string, platform: string): Promise<Docker.ImageInspectInfo> {
    const pull = () => this.#announced(variant, () => pullVariant(this.#docker, name, platform, variant));
    return this.#ensured([variant], pull, `Could not pull ${name} for ${platform}.`);
  }

  #built(recipe: Recipe): Promise<Docker.ImageInspectInfo> {
    const build = async () => {
      await Promise.all(Object.values(recipe.from).map((parent) => "id" in parent || this.#built(parent)));
      const access = recipe.online ? await this.#accessOf(recipe.author?.() ?? "matrix") : OFFLINE;
      const work = () =>
        recipe.isSealed ? buildSealed(this.#docker, recipe) : buildImage(this.#docker, recipe, access);
      await this.#announced(recipe.name, work).catch((error) => {
        if (error instanceof UnitError) throw error;
        throw new Error(`${withoutLogins(messageOf(error))}\n${describeWithheld(recipe, access)}`.trim());
      });
    };
    return this.#ensured(lineageOf(recipe), build, `Could not build ${recipe.subject}.`);
  }

  /** The first of `lineage` is the image itself. */
  #ensured(lineage: string[], make: () => Promise<void>, failure: string): Promise<Docker.ImageInspectInfo> {
    const [name = ""] = lineage;
    return rememberedUnlessFull(this.#images, name, async () => {
      try {
        await this.#options.lease?.hold(lineage);
        const found = await inspectImage(this.#docker, name);
        if (found) return found;
        await make();
        const made = await this.#docker.getImage(name).inspect();
        this.room?.noteMade(name, made.Size);
        return made;
      } catch (error) {
        const lacksRoom = `The engine's disk has no room for ${name}. Free some, as with \`matrix clean\`, and resume.`;
        const crowded = this.room?.isClearedFor(name) ? undefined : "disk";
        if (/no space left on device/i.test(messageOf(error))) throw new UnitError("image", lacksRoom, crowded);
        throw error instanceof UnitError ? error : new UnitError("image", `${failure}\n${messageOf(error)}`);
      }
    });
  }

  async #announced(image: string, work: () => Promise<void>): Promise<void> {
    this.#onBuild?.({ image, state: "started" });
    await work().finally(() => this.#onBuild?.({ image, state: "finished" }));
  }
}

/** A disk that was full may have room by the next time. */
function rememberedUnlessFull<Key, Value>(memory: Map<Key, Promise<Value>>, key: Key, make: () => Promise<Value>) {
  const forgetIfFull = (error: unknown) => {
    if (error instanceof UnitError && error.crowded === "disk") memory.delete(key);
    throw error;
  };
  return remembered(memory, key, () => make().catch(forgetIfFull));
}
