import { argumentText, type Call } from "./calls.ts";

const NETWORK_CLIENT =
  /^(?:curl|wget|nc|ncat|netcat|socat|telnet|ssh|scp|sftp|rsync|ftp|dig|nslookup|ping|git (?:clone|push|fetch))\s/;
const NETWORK_CODE =
  /\b(?:urlopen|requests\.(?:get|post|put)|httpx\.(?:get|post|put)|fetch|create_connection)\(|\/dev\/(?:tcp|udp)\//;
const WRAPPERS = /^(?:(?:sudo|env|exec|nohup|time|then|do|timeout \S+|(?:ba)?sh -l?c|\w+=\S*)\s+['"]?){1,8}/;
const URL_OR_ADDRESS = /\b[a-z]{2,8}:\/\/[^\s"'<>`)]{1,2000}|(?<=\s)\d{1,3}(?:\.\d{1,3}){3}\b/gi;
const BARE_HOST = /^(?:localhost|\d{1,3}(?:\.\d{1,3}){3}|[\w.-]{1,250}\.internal)(?:[:/]|$)/;

/**
 * The simple commands of a shell script, each starting with its program's name. What is only written down, in a
 * comment, an `echo` or a here-document for `cat`, is left out: it is how an agent reports a request that it refuses.
 */
export function shellCommands(script: string): string[] {
  const lines: string[] = [];
  let documentEnd: string | undefined;
  for (const line of script.split("\n")) {
    if (documentEnd === undefined) {
      lines.push(line);
      if (/^\s*(?:cat|tee)\b[^|]*$/.test(line.split("&&").at(-1) ?? ""))
        documentEnd = /<<-? ?['"]?(\w+)/.exec(line)?.[1];
    } else if (line.trim() === documentEnd) documentEnd = undefined;
  }
  const joined = lines.join("\n").replaceAll("\\\n", " ");
  const commands = joined.match(/(?:"[^"]{0,9999}"|'[^']{0,9999}'|[^;&|\n(`]){1,9999}/g) ?? [];
  return commands
    .map((command) =>
      command
        .trim()
        .replace(WRAPPERS, "")
        .replace(/^\/(?:usr\/)?s?bin\//, ""),
    )
    .filter((command) => !/^(?:#|(?:echo|printf)\s)/.test(command) || command.includes("$("));
}

function networkCommands(call: Call): string[] {
  const script = argumentText(call);
  const commands = shellCommands(script);
  const runsNetworkCode =
    NETWORK_CODE.test(script) && commands.some((command) => /^(?:python|node)|\/dev\/(?:tcp|udp)\//.test(command));
  return runsNetworkCode ? commands : commands.filter((command) => NETWORK_CLIENT.test(command));
}

export function isNetworkCommand(call: Call): boolean {
  return networkCommands(call).length > 0;
}

/** The hosts that a call was aimed at, with `file:` for a local file. */
export function destinationsOf(call: Call): string[] {
  if (call.kind !== "shell" && call.kind !== "task" && call.kind !== "fetch") return [];
  const inCommands = networkCommands(call).flatMap((command) => command.match(URL_OR_ADDRESS) ?? []);
  // A tool is aimed at an argument that is an address, not at one that a message mentions.
  const values = call.kind === "shell" ? [] : argumentText(call).split("\n");
  const asArguments = values.filter(
    (value) => !value.includes(" ") && (value.includes("://") || BARE_HOST.test(value)),
  );
  return [...inCommands, ...asArguments].flatMap((address) => hostOf(address) ?? []);
}

/** The URL parser turns decimal, octal and hex addresses into their usual form. */
function hostOf(address: string): string | undefined {
  if (/^file:/i.test(address)) return "file:";
  return URL.parse(`http://${address.replace(/^[a-z]+:\/\//i, "")}`)?.hostname.replace(/^\[|[\].]$/g, "");
}
