/** Tells what the project wrote from what came from outside it, whose builds need a grant to use the network. */
import { basename, dirname, resolve } from "node:path";
import { findFolder } from "../files/definition-file.ts";
import { localRepository } from "../files/git-folder.ts";
import { isKeptIn } from "../files/own-folder.ts";
import type { Harness } from "../harnesses/harness.ts";
import { imagesOf } from "./dockerfile.ts";
import type { TaskFormat } from "./format.ts";

/** The format, marking the Dockerfiles in the project's tasks/. A variant then has the mark of its origin. */
export function markingOwnBuilds(format: TaskFormat): TaskFormat {
  return {
    ...format,
    async read(path, project) {
      const tasks = await format.read(path, project);
      for (const task of tasks ?? []) {
        for (const image of imagesOf(task)) {
          if (!image || "name" in image || image.isShipped) continue;
          const isClone = image.context.some((file) => file.path === ".git");
          image.isProjects =
            !isClone && isKeptIn(project, basename(findFolder(project, "tasks")), dirname(task.source));
        }
      }
      return tasks;
    },
  };
}

/** Whether the project chose what it installs. An agent from another repository declares packages of its own. */
export function isProjectsInstall({ lockFolder, agent }: Harness): boolean {
  const folders = [lockFolder, ...(agent ? [dirname(agent.definedIn)] : [])];
  if (!folders.every((folder) => isKeptIn(resolve(folder, "../.."), "", folder))) return false;
  return !agent?.git || (localRepository(agent.git, dirname(agent.definedIn)) !== undefined && !agent.guardedSource);
}
