import { chmodSync } from "node:fs";
import { join } from "node:path";
import { type Files, Project } from "../support/project.ts";

export const basicAuth = (password: string) => Buffer.from(`ann:${password}`).toString("base64");

/** Until it is disposed of, Docker's config file holds `config`, and the programs in `bin/` of `files` are on the PATH. */
export function dockerConfig(config: object, files: Files = {}): Disposable {
  const { path } = new Project({ ...files, "config.json": JSON.stringify(config) });
  const { DOCKER_CONFIG, PATH } = process.env;
  for (const name of Object.keys(files)) chmodSync(join(path, name), 0o755);
  Object.assign(process.env, { DOCKER_CONFIG: path, PATH: `${join(path, "bin")}:${PATH}` });
  return {
    [Symbol.dispose]() {
      Object.assign(process.env, { DOCKER_CONFIG, PATH });
      if (DOCKER_CONFIG === undefined) delete process.env.DOCKER_CONFIG;
    },
  };
}
