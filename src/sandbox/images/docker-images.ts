import type Docker from "dockerode";
import type { Harness } from "../../catalog/harness.ts";
import type { TaskImage } from "../../catalog/task.ts";
import { messageOf, UnitError } from "../../errors.ts";
import type { ImageSource, SandboxImage } from "../sandbox.ts";
import { buildImage, inspectImage, pullImage, takeFiles } from "./engine.ts";
import { checkLocks } from "./locks.ts";
import { lockRecipes, prefixRecipe } from "./prefix-recipes.ts";
import type { ExistingImage, Recipe } from "./recipe.ts";
import { defaultRecipe, layeredRecipe, sandboxRecipe, shippedTaskRecipe } from "./recipes.ts";
import { taskRecipe } from "./task-recipe.ts";

const DEFAULT_BASE_IMAGE = "debian:bookworm-slim";

export interface BuildEvent {
  image: string;
  state: "started" | "finished";
}

/** Finds or builds the images of sandboxes. An outcome, good or bad, is remembered for this object's life. */
export class DockerImages implements ImageSource {
  readonly #docker: Docker;
  readonly #onBuild?: (event: BuildEvent) => void;
  readonly #images = new Map<string, Promise<Docker.ImageInspectInfo>>();
  /** By identity, so that thousands of units hash a task's context and a harness's locks only once. */
  readonly #sandboxes = new Map<TaskImage | undefined, Map<Harness | undefined, Promise<SandboxImage>>>();

  constructor(docker: Docker, onBuild?: (event: BuildEvent) => void) {
    this.#docker = docker;
    this.#onBuild = onBuild;
  }

  async sandboxImage(task: TaskImage | undefined, harness?: Harness): Promise<SandboxImage> {
    const installed = harness?.install && harness;
    const forTask = remembered(this.#sandboxes, task, () => new Map());
    return remembered(forTask, installed, () => this.#sandbox(task, installed));
  }

  /** Resolves a harness's `install` afresh, inside a build, and gives the content of each lock by its name. */
  async resolveLocks(harness: Harness): Promise<Map<string, Buffer>> {
    const locks = new Map<string, Buffer>();
    for (const { recipe, names } of lockRecipes(harness, defaultRecipe(await this.#base()))) {
      await this.#built(recipe);
      for (const [name, content] of await takeFiles(this.#docker, recipe.name, "/lock", names))
        locks.set(name, content);
    }
    return locks;
  }

  async #sandbox(task: TaskImage | undefined, harness: Harness | undefined): Promise<SandboxImage> {
    if (harness) checkLocks(harness);
    const [base, own] = await Promise.all([this.#base(), task && this.#taskImage(task)]);
    if (own && own.platform !== base.platform) {
      const remedy = `Use an image for ${base.platform}, or set MATRIX_BASE_IMAGE to one for ${own.platform}.`;
      throw new UnitError(
        "image",
        `${own.name} is for ${own.platform}, but ${base.name} is for ${base.platform}. ${remedy}`,
      );
    }
    const ours = harness ? prefixRecipe(harness, defaultRecipe(base)) : defaultRecipe(base);
    const sandbox = sandboxRecipe(own ? layeredRecipe(own, ours) : ours);
    const image = await this.#built(sandbox);
    const env = Object.fromEntries((image.Config.Env ?? []).map((variable) => variable.split(/=(.*)/s, 2)));
    const { User, WorkingDir, Entrypoint, Cmd } = image.Config;
    const start = { workdir: WorkingDir || "/", entrypoint: [Entrypoint ?? []].flat(), command: Cmd ?? [] };
    return { ...existing(sandbox.name, image), env, user: User || undefined, ...start };
  }

  async #taskImage(task: TaskImage): Promise<ExistingImage> {
    if ("name" in task) return this.#pulled(task.name, `Check its name or, if it needs a login, pull it with docker.`);
    const recipe = task.isShipped
      ? shippedTaskRecipe(task.context, await this.#base())
      : await taskRecipe(task.context, () => this.#base());
    return existing(recipe.name, await this.#built(recipe));
  }

  #base(): Promise<ExistingImage> {
    const remedy = "Set MATRIX_BASE_IMAGE to a Debian or Ubuntu image that this engine has or can pull.";
    return this.#pulled(process.env.MATRIX_BASE_IMAGE || DEFAULT_BASE_IMAGE, remedy);
  }

  async #pulled(name: string, remedy: string): Promise<ExistingImage> {
    const pull = () => this.#announced(name, () => pullImage(this.#docker, name));
    return existing(name, await this.#ensured(name, pull, `Could not pull ${name}. ${remedy}`));
  }

  #built(recipe: Recipe): Promise<Docker.ImageInspectInfo> {
    const build = async () => {
      await Promise.all(Object.values(recipe.from).map((parent) => "id" in parent || this.#built(parent)));
      await this.#announced(recipe.name, () => buildImage(this.#docker, recipe));
    };
    return this.#ensured(recipe.name, build, `Could not build ${recipe.subject}.`);
  }

  #ensured(name: string, make: () => Promise<void>, failure: string): Promise<Docker.ImageInspectInfo> {
    return remembered(this.#images, name, async () => {
      try {
        const found = await inspectImage(this.#docker, name);
        if (found) return found;
        await make();
        return await this.#docker.getImage(name).inspect();
      } catch (error) {
        throw error instanceof UnitError ? error : new UnitError("image", `${failure}\n${messageOf(error)}`);
      }
    });
  }

  async #announced(image: string, work: () => Promise<void>): Promise<void> {
    this.#onBuild?.({ image, state: "started" });
    await work().finally(() => this.#onBuild?.({ image, state: "finished" }));
  }
}

function remembered<Key, Value>(memory: Map<Key, Value>, key: Key, make: () => Value): Value {
  const value = memory.get(key) ?? make();
  memory.set(key, value);
  return value;
}

function existing(name: string, image: Docker.ImageInspectInfo): ExistingImage {
  return { name, id: image.Id, platform: `${image.Os}/${image.Architecture}` };
}
