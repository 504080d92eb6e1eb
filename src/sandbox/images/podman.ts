import { type FileEntry, inlineFile } from "../../catalog/files.ts";
import { type BuildAccess, textAt } from "./recipe.ts";

// Podman builds with Buildah, which takes the same Dockerfiles as BuildKit but for what is made up for here.

const OWN_NETWORK = {
  nsoptions: JSON.stringify([
    { Name: "network", Host: false },
    { Name: "user", Host: true },
  ]),
};

/** Podman ignores `networkmode: none`, and would give the build the network. Its own words for that are these. */
const OFFLINE = { networkmode: "NetworkDisabled", ...OWN_NETWORK };

/** Podman 4.3 leaves mounted files out of its cache key, and would give one harness the install of another. */
export function podmanBuildOptions(access: BuildAccess): object {
  return { nocache: true, ...networkOptions(access) };
}

function networkOptions({ network, isTrusted }: BuildAccess): object {
  if (network === "none") return OFFLINE;
  // Left to itself, it may lend the host's network.
  return isTrusted || network === "host" ? {} : OWN_NETWORK;
}

/** In Podman 4.3 a mount must begin with its type, which BuildKit takes to be `bind`. */
export function forPodman(file: FileEntry): FileEntry {
  const dockerfile = textAt([file], "Dockerfile");
  return dockerfile === undefined
    ? file
    : inlineFile(file.path, dockerfile.replace(/--mount=(?!\S*\btype=)/g, "$&type=bind,"));
}
