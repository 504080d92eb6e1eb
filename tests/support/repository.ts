import { execaSync } from "execa";
import { type Files, Project } from "./project.ts";

/** A git repository with one commit. `prepare` may add what plain files cannot say. */
export function repository(files: Files, prepare?: (git: (...args: string[]) => string) => void) {
  const project = new Project(files);
  const settings = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"];
  const git = (...args: string[]) => execaSync("git", [...settings, ...args], { cwd: project.path }).stdout;
  git("init", "--quiet");
  git("add", ".");
  prepare?.(git);
  git("commit", "--quiet", "--message", "First");
  return { project, path: project.path, commit: git("rev-parse", "HEAD") };
}
