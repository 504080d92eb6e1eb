import { stringify } from "yaml";

/** The section that defines `grade()` with this body. */
export function gradeFunction(body: string, parameters = "transcript, workspace_path"): Record<string, string> {
  const code = `import json, os, subprocess, sys\nfrom pathlib import Path\n\ndef grade(${parameters}):`;
  return { "Automated Checks": `\`\`\`python\n${code}\n${body.replace(/^/gm, "    ")}\n\`\`\`` };
}

/** A task in the Markdown of PawBench and its relatives. */
export function markdownTask(fields: object = {}, sections: Record<string, string> = {}): string {
  const all = { Prompt: "Do it.", ...gradeFunction('return {"done": Path("out.txt").exists()}'), ...sections };
  const body = Object.entries(all).map(([title, text]) => `## ${title}\n\n${text}\n`);
  return `---\n${stringify({ id: "an-id", timeout_seconds: 60, ...fields })}---\n\n${body.join("\n")}`;
}
