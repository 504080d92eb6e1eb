/** Reads what a Dockerfile asks of the host, and which images it starts from. */
import { contentOf } from "../files/files.ts";
import { DEFINITION_LIMIT, requireSize } from "../files/text-file.ts";
import type { Task, TaskImage } from "./task.ts";
import { stepsOf } from "./task.ts";

export interface Instruction {
  /** In upper case. An ONBUILD counts as the instruction that it defers. */
  keyword: string;
  /** The leading options, such as `--from=base`, without quotes. */
  flags: string[];
  words: string[];
}

const FRONTEND = /^\s*(?:#|\/\/)\s*syntax\s*=\s*(\S*)/i;
const DOCKERS_OWN = /^(docker\.io\/)?docker\/dockerfile(-upstream)?([:@][\w.:@-]+)?$/;
const PRIVILEGE = /^--(network=(?!none$|default$)|security=(?!sandbox$)|device=|mount=(.*,)?type=(ssh|secret)(,|$))/i;
const RUNS_LATER = ["CMD", "ENTRYPOINT", "HEALTHCHECK"];
const FETCH = /^(?:RUN )?(?:sudo )?(curl|wget) .*(?::\/\/|\$)/i;
const GRANTS_SUDO =
  /\bALL ?= ?(\(|NOPASSWD)|\b(usermod|useradd|adduser|gpasswd) [^;&|]*\b(sudo|wheel)\b|^COPY .*\/sudoers/;
const VARIABLE = /\$(?:(\w+)|\{(\w+)(?::?-([^}]*))?\})/g;

function instructionsOf(dockerfile: string): Instruction[] {
  const continued = /^\s*#\s*escape\s*=\s*`/im.test(headOf(dockerfile).join("\n")) ? /`[ \t]*\n/g : /\\[ \t]*\n/g;
  const lines = dockerfile.split(/\r?\n/).filter((line) => !/^\s*(#|$)/.test(line));
  return lines
    .join("\n")
    .replace(continued, "")
    .split("\n")
    .map((line) => {
      const [keyword = "", ...rest] = line.replace(/^\s*(onbuild\s+)?/i, "").split(/[\s\x85]+/);
      const firstWord = rest.findIndex((word) => !word.startsWith("--"));
      const flags = rest.splice(0, firstWord < 0 ? rest.length : firstWord).map((flag) => flag.replace(/["'\\]/g, ""));
      return { keyword: keyword.toUpperCase(), flags, words: rest.filter(Boolean) };
    });
}

/** The first thing that it asks for and that no build is given. */
export function privilegeIn(dockerfile: string): string | undefined {
  // A frontend is a program that steers the build. BuildKit also takes its name from a file that is JSON.
  const frontends = headOf(dockerfile).flatMap((line) => FRONTEND.exec(line)?.[1] ?? []);
  const foreign = /^\s*(#!.*\s*)?\{/.test(dockerfile) ? "in JSON" : frontends.find((name) => !DOCKERS_OWN.test(name));
  if (foreign !== undefined) return `the frontend ${foreign}`;
  const runs = instructionsOf(dockerfile).filter(({ keyword }) => keyword === "RUN");
  // A secret that is not required is simply absent.
  const isOptional = (flag: string) => /^--mount=/i.test(flag) && !/,required(=true)?(,|$)/i.test(flag);
  const flag = runs.flatMap(({ flags }) => flags).find((each) => PRIVILEGE.test(each) && !isOptional(each));
  return flag && `RUN ${flag}`;
}

/** The first source of an ADD that is, or may turn out to be, an address. The engine fetches it on the host's network. */
export function downloadIn(dockerfile: string): string | undefined {
  return instructionsOf(dockerfile)
    .filter(({ keyword }) => keyword === "ADD")
    .flatMap(({ words }) => words.flatMap((word) => word.split(",")).slice(0, -1))
    .find((source) => /[:$\\]/.test(source));
}

/** The first curl or wget of an address. With no network, `curl -s … | sh` prints nothing and succeeds. */
export function fetchIn(dockerfile: string): string | undefined {
  // The lines of a heredoc look like instructions of their own.
  const lines = instructionsOf(dockerfile).filter(({ keyword }) => !RUNS_LATER.includes(keyword));
  const commands = lines.flatMap(({ keyword, words }) => [keyword, ...words].join(" ").split(/[;&|(`]/));
  return commands.map((command) => FETCH.exec(command.trim())?.[1]?.toLowerCase()).find(Boolean);
}

/** Whether it lets some user run sudo, and a command would start as a user other than root: `user`, or else its own. */
export function reliesOnSudo(dockerfile: string, user?: string): boolean {
  const instructions = instructionsOf(dockerfile);
  // Of any stage, as the last one may be built on it.
  const own = instructions.findLast(({ keyword }) => keyword === "USER")?.words[0];
  if (isRoot(user || own)) return false;
  return instructions.some(({ keyword, words }) => GRANTS_SUDO.test([keyword, ...words].join(" ")));
}

/** Of a user as `USER` names it. */
export function isRoot(user: string | undefined): boolean {
  return !user || /^(root|0)(:|$)/.test(user);
}

export function dockerfileOf(image: TaskImage | undefined): string {
  const file = image && "context" in image ? image.context.find(({ path }) => path === "Dockerfile") : undefined;
  if (file?.type === "file") requireSize(file.source, file.size, DEFINITION_LIMIT);
  return file?.type === "file" || file?.type === "inline" ? new TextDecoder().decode(contentOf(file)) : "";
}

/** The names of the build arguments that it declares. */
export function argumentsOf(dockerfile: string): string[] {
  const declarations = instructionsOf(dockerfile).filter(({ keyword }) => keyword === "ARG");
  return declarations.flatMap(({ words }) => words.map((word) => word.replace(/["']|=.*/g, "")));
}

/** The images that it starts from, copies from or mounts. One that is named by an unknown variable is left out. */
export function parentsOf(dockerfile: string, buildArguments: Record<string, string> = {}): string[] {
  const defaults = new Map<string, string>();
  const fill = (text: string) =>
    text
      .replace(/["']/g, "")
      .replace(VARIABLE, (whole, bare, braced, fallback) => defaults.get(bare ?? braced) || (fallback ?? whole));
  const stages = new Set(["scratch"]);
  const names: string[] = [];
  for (const { keyword, flags, words } of instructionsOf(dockerfile)) {
    if (keyword === "ARG" && names.length === 0) {
      for (const [name = "", value = ""] of words.map((word) => word.split(/=(.*)/))) {
        defaults.set(name, Object.hasOwn(buildArguments, name) ? `${buildArguments[name]}` : fill(value));
      }
    }
    // The body of a heredoc may hold Python's `from x import y`.
    if (keyword === "FROM" && /^\S+( as \S+)?$/i.test(words.join(" "))) {
      const name = fill(words[0] ?? "");
      names.push(stages.has(name.toLowerCase()) ? "" : name);
      if (words[2]) stages.add(words[2].toLowerCase());
    }
    const mounted = flags.flatMap((flag) => /^--(?:mount=(?:.*,)?)?from=([^,]+)/i.exec(flag)?.[1] ?? []).map(fill);
    names.push(...mounted.filter((name) => !stages.has(name.toLowerCase())));
  }
  return [...new Set(names)].filter((name) => /^(?!\d+$)\w[\w.:/@-]*$/.test(name));
}

/** The task, with a refusal if one of its Dockerfiles asks for what no build is given. */
export function unlessBuildIsPrivileged(task: Task): Task {
  const asked = imagesOf(task).flatMap((image) => privilegeIn(dockerfileOf(image)) ?? []);
  if (task.refusal || asked.length === 0) return task;
  return { ...task, refusal: `its Dockerfile uses ${asked[0]}, which no build is given. Remove it.` };
}

/** The agent's first. Undefined stands for the default image. */
export function imagesOf(task: Task): (TaskImage | undefined)[] {
  const { image, services = [] } = task.environment;
  const apart = stepsOf(task).flatMap(({ inspection }) => inspection?.apart?.image ?? []);
  return [image, ...services.map((service) => service.image), ...apart];
}

/** The comments before the first instruction, where directives are. */
function headOf(dockerfile: string): string[] {
  const lines = dockerfile.split("\n");
  const first = lines.findIndex((line) => !/^\s*(#|\/\/|$)/.test(line));
  return first < 0 ? lines : lines.slice(0, first);
}
