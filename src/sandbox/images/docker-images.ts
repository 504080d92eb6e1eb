import type Docker from "dockerode";
import type { Harness } from "../../catalog/harness.ts";
import type { TaskImage } from "../../catalog/task.ts";
import { messageOf, UnitError } from "../../errors.ts";
import type { ImageSource, SandboxImage } from "../sandbox.ts";
import { buildImage, inspectImage, pullImage } from "./engine.ts";
import type { ExistingImage, Recipe } from "./recipe.ts";
import { defaultRecipe, sandboxRecipe } from "./recipes.ts";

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

  constructor(docker: Docker, onBuild?: (event: BuildEvent) => void) {
    this.#docker = docker;
    this.#onBuild = onBuild;
  }

  async sandboxImage(_task: TaskImage | undefined, _harness?: Harness): Promise<SandboxImage> {
    const sandbox = sandboxRecipe(defaultRecipe(await this.#base()));
    const image = await this.#built(sandbox);
    const env = Object.fromEntries((image.Config.Env ?? []).map((variable) => variable.split(/=(.*)/s, 2)));
    return { ...existing(sandbox.name, image), env, user: image.Config.User || undefined };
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
    const ensure = async () => {
      try {
        const found = await inspectImage(this.#docker, name);
        if (found) return found;
        await make();
        return await this.#docker.getImage(name).inspect();
      } catch (error) {
        throw error instanceof UnitError ? error : new UnitError("image", `${failure}\n${messageOf(error)}`);
      }
    };
    const image = this.#images.get(name) ?? ensure();
    this.#images.set(name, image);
    return image;
  }

  async #announced(image: string, work: () => Promise<void>): Promise<void> {
    this.#onBuild?.({ image, state: "started" });
    await work().finally(() => this.#onBuild?.({ image, state: "finished" }));
  }
}

function existing(name: string, image: Docker.ImageInspectInfo): ExistingImage {
  return { name, id: image.Id, platform: `${image.Os}/${image.Architecture}` };
}
