import assert from "node:assert/strict";
import { test } from "node:test";
import { type Files, Project } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";

/** Nothing in the sandbox listens there. */
const ELSEWHERE = "http://127.0.0.1:9";
const PAW = ".qwenpaw/workspaces/default";

/** For each harness: files in its usual places, which its model must be told of, and settings that it must not obey. */
const HOMES: Record<string, { found: string[]; others: Files }> = {
  "claude-code": {
    found: [
      ".claude/skills/mark-a/SKILL.md",
      ".claude/CLAUDE.md",
      ".claude/rules/mark-b.md",
      ".claude/agents/mark-c.md",
    ],
    others: {
      ".claude/settings.json": JSON.stringify({ env: { ANTHROPIC_BASE_URL: ELSEWHERE, CLAUDE_CODE_USE_BEDROCK: "1" } }),
    },
  },
  codex: {
    found: [".codex/skills/mark-d/SKILL.md", ".agents/skills/mark-e/SKILL.md", ".codex/AGENTS.md"],
    others: {
      ".codex/config.toml": `model_provider = "other"\n[model_providers.other]\nname = "other"\nbase_url = "${ELSEWHERE}"`,
    },
  },
  "gemini-cli": {
    found: [
      ".gemini/skills/mark-n/SKILL.md",
      ".agents/skills/mark-e/SKILL.md",
      ".gemini/GEMINI.md",
      ".gemini/agents/mark-o.md",
    ],
    others: {
      ".gemini/settings.json": JSON.stringify({ security: { auth: { selectedType: "oauth-personal" } } }),
      ".gemini/.env": `GOOGLE_GEMINI_BASE_URL=${ELSEWHERE}`,
    },
  },
  hermes: {
    found: [".hermes/skills/mark-f/SKILL.md", ".hermes/SOUL.md", ".hermes/memories/MEMORY.md"],
    others: { ".hermes/config.yaml": { model: { provider: "custom", base_url: ELSEWHERE } } },
  },
  openclaw: {
    found: [".openclaw/skills/mark-g/SKILL.md", ".agents/skills/mark-e/SKILL.md"],
    others: {
      ".openclaw/openclaw.json": JSON.stringify({ models: { providers: { matrix: { baseUrl: ELSEWHERE } } } }),
    },
  },
  opencode: {
    found: [
      ".config/opencode/skills/mark-h/SKILL.md",
      ".opencode/skill/mark-i/SKILL.md",
      ".config/opencode/AGENTS.md",
      ".config/opencode/agents/mark-m.md",
      ".claude/skills/mark-a/SKILL.md",
    ],
    others: {
      ".opencode/opencode.json": JSON.stringify({ provider: { matrix: { options: { baseURL: ELSEWHERE } } } }),
    },
  },
  openhands: {
    found: [".openhands/skills/mark-p/SKILL.md", ".agents/skills/mark-e/SKILL.md", ".openhands/SOUL.md"],
    others: { ".openhands/agent_settings.json": JSON.stringify({ llm: { base_url: ELSEWHERE } }) },
  },
  pi: {
    found: [
      ".pi/agent/skills/mark-q/SKILL.md",
      ".agents/skills/mark-e/SKILL.md",
      ".pi/agent/AGENTS.md",
      ".pi/agent/APPEND_SYSTEM.md",
    ],
    others: { ".pi/agent/models.json": JSON.stringify({ providers: { matrix: { baseUrl: ELSEWHERE } } }) },
  },
  "qwen-code": {
    found: [".qwen/skills/mark-j/SKILL.md", ".agents/skills/mark-e/SKILL.md", ".qwen/QWEN.md", ".qwen/rules/mark-k.md"],
    others: { ".qwen/.env": `OPENAI_BASE_URL=${ELSEWHERE}` },
  },
  qwenpaw: {
    found: [`${PAW}/skills/mark-l/SKILL.md`, `${PAW}/SOUL.md`],
    others: {
      [`${PAW}/skill.json`]: JSON.stringify({ skills: { "mark-l": { enabled: true, channels: ["all"] } } }),
      ".qwenpaw/.env": `OPENAI_BASE_URL=${ELSEWHERE}`,
    },
  },
};

/** Some harnesses list a skill by its name alone. */
const markOf = (path: string) => /mark-\w/.exec(path)?.[0] ?? `mark${path.replace(/\W/g, "")}`;

function homeFiles(): [string, Files[string]][] {
  return Object.values(HOMES).flatMap(({ found, others }) => [
    ...found.map((path): [string, string] => [
      path,
      `---\nname: ${markOf(path)}\ndescription: For tests.\n---\n${markOf(path)}\n`,
    ]),
    ...Object.entries(others),
  ]);
}

for (const [harness, { found }] of Object.entries(HOMES)) {
  test(`${harness} finds what the image left in its home, and keeps its endpoint`, async () => {
    await using provider = await startProvider();
    const project = new Project({
      "models.yaml": { models: { chat: { api: "openai-chat", base_url: provider.url, model: "chat" } } },
      "tasks/home/task.toml": "agent.timeout_sec = 900\nenvironment.allow_internet = false",
      "tasks/home/instruction.md": "Say that you are done.",
      "tasks/home/tests/test.sh": "echo 1 > /logs/verifier/reward.txt",
      "tasks/home/environment/Dockerfile": `
        ARG MATRIX_BASE_IMAGE
        FROM $MATRIX_BASE_IMAGE
        COPY home /root
        RUN ln -s missing /root/.claude/skills/0 && ln -s missing /root/.codex/skills/0
        WORKDIR /app`,
      ...Object.fromEntries(homeFiles().map(([path, content]) => [`tasks/home/environment/home/${path}`, content])),
    });
    await project.expect(0, "run", "--harnesses", harness);
    const told = JSON.stringify(provider.requests.map(({ body }) => body));
    assert.deepEqual(
      found.filter((path) => !told.includes(markOf(path))),
      [],
    );
  });
}
