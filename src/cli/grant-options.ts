import { type Command, InvalidArgumentError, Option } from "commander";
import { HOST_PATTERN_HINT, parseHostPattern } from "../catalog/access/host-pattern.ts";
import { searchEngine } from "../plan/search-engine.ts";
import { InputError } from "../support/errors.ts";
import { commaList, repeated } from "./arguments.ts";

/** Gives a command that runs units the flags by which the user grants. */
export function withGrantOptions(command: Command): Command {
  return command
    .optionsGroup("Grants, which reach only the tasks and harnesses that ask for them:")
    .addOption(
      new Option("--allow-network [hosts]", "the public internet, or these hosts, separated by commas")
        .preset("public")
        .argParser(hostList),
    )
    .option("--allow-env <names>", "these variables of the host, separated by commas", variableList)
    .addOption(allowReadOption())
    .addOption(buildNetworkOption())
    .addOption(trustBuildsOption())
    .addOption(new Option("--sealed", "run open tasks without network, and tag them so").conflicts("allowNetwork"))
    .addOption(new Option("--web-fetch", "give open tasks a tool that fetches pages").conflicts("sealed"))
    .addOption(
      new Option("--web-search <engine>", "give open tasks a search tool: a SearXNG server's address, or brave")
        .argParser(searchEngine)
        .conflicts("sealed"),
    )
    .addOption(new Option("--web-cache", "give open tasks the same reply to the same request").conflicts("sealed"))
    .optionsGroup("Options:");
}

export function allowReadOption(): Option {
  const description = "a folder or private repository that holds an agent's code; may be repeated";
  return new Option("--allow-read <place>", description).argParser(repeated);
}

/** This and the next are for every command that builds images. */
export function buildNetworkOption(): Option {
  return new Option("--allow-build-network", "let image builds from outside the project use the network");
}

export function trustBuildsOption(): Option {
  return new Option("--trust-builds", "give builds the network, and the passwords of proxies and package indexes");
}

function hostList(text: string, earlier?: string[]): string[] {
  const hosts = commaList(text.toLowerCase(), earlier);
  const bad = hosts.find((host) => !parseHostPattern(host));
  if (bad) throw new InvalidArgumentError(`"${bad}": ${HOST_PATTERN_HINT}.`);
  return [...new Set(hosts)];
}

function variableList(text: string, earlier?: string[]): string[] {
  const names = commaList(text, earlier);
  // Commander's own error would repeat the argument, which may be the secret itself.
  if (!names.every((name) => /^[A-Za-z_]\w*$/.test(name))) {
    throw new InputError("--allow-env: give a variable's name, not its value. Export the value first.");
  }
  return [...new Set(names)];
}
