import { randomUUID } from "node:crypto";
import type Docker from "dockerode";
import { messageOf } from "../../support/errors.ts";
import { NetworkNeeded, OFFLINE } from "./build-access.ts";
import { buildImage } from "./engine.ts";
import { withoutLogins } from "./host-settings.ts";
import type { Recipe } from "./recipe.ts";

/** What C libraries and the usual runtimes say when there is no network. */
const UNREACHED =
  /(could not|couldn't|unable to) resolve|temporary failure (in name )?resol|network is unreachable|dns error|bad address '|EAI_AGAIN|ENETUNREACH|UnknownHostException|dial (tcp|udp)/i;
const FAILED_STEP = /exit (code|status)/;

/**
 * Builds a task's Dockerfile with no network. Many go on after a download has failed, as `apt-get update` does, and give an
 * image that lacks something. So the image gets its name only once its log has shown no such failure.
 */
export async function buildSealed(docker: Docker, recipe: Recipe): Promise<void> {
  const [repo = "", tag] = recipe.name.split(":");
  const name = `${repo}:trial-${randomUUID()}`;
  const author = recipe.author?.() ?? "matrix";
  const needed = (evidence: string) => new NetworkNeeded(recipe.subject, author, withoutLogins(evidence));
  let sign: string | undefined;
  const onLog = (text: string) => {
    sign ??= text.split("\n").find((line) => UNREACHED.test(line));
  };
  await buildImage(docker, recipe, OFFLINE, { name, onLog }).catch((error) => {
    // A step may fail for want of the network in any words. Only the project's own are taken for mistakes.
    const isNeeded = sign !== undefined || (author === "outside" && FAILED_STEP.test(messageOf(error)));
    throw isNeeded ? needed(messageOf(error)) : error;
  });
  const image = docker.getImage(name);
  try {
    if (sign !== undefined) throw needed(`A step went on after: ${sign.trim().slice(0, 300)}`);
    await image.tag({ repo, tag });
  } finally {
    await image.remove();
  }
}
