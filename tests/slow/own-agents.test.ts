import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { assetPath } from "../../src/support/paths.ts";
import { assertOutcomes, lookUpOrder, modelsAt, PASSES } from "../support/own-agents.ts";
import { type Files, Project } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";

const EXAMPLES = assetPath("examples", "agents");

/** The example's task, with one harness for each agent, all on the code of `files` and the example's packages. */
function variantsOf(example: string, agents: Record<string, object>, files: Files): Project {
  const project = new Project();
  cpSync(join(EXAMPLES, "tasks"), join(project.path, "tasks"), { recursive: true });
  for (const [name, agent] of Object.entries(agents)) {
    cpSync(join(EXAMPLES, "harnesses", example), join(project.path, "harnesses", name), { recursive: true });
    for (const [path, content] of Object.entries({ ...files, "harness.yaml": { agent } })) {
      project.write({ [`harnesses/${name}/${path}`]: content });
    }
  }
  return project;
}

test("each example does the example task with the unit's model, through the task's tools", async () => {
  await using provider = await startProvider(lookUpOrder);
  const project = new Project(modelsAt(provider));
  cpSync(EXAMPLES, project.path, { recursive: true });
  await project.matrix("run");
  const ways = ["subprocess", "python", "http", "langgraph", "pydantic-ai"];
  await assertOutcomes(project, "harness", Object.fromEntries(ways.map((way) => [way, PASSES])));
  assert.deepEqual([...new Set(provider.requests.map(({ body }) => body.model))], ["pinned"]);
});

const GRAPHS = `
import contextlib, dataclasses
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import create_react_agent
from langgraph.runtime import Runtime
from typing_extensions import TypedDict

@tool
def get_order(id: str) -> str:
    """Look up one order."""
    return "Northwind"

def build_agent(payload, model="gpt-4o"):
    return create_react_agent(ChatOpenAI(model=model), [get_order], prompt=str(payload["context"]))

@contextlib.asynccontextmanager
async def responses(tools):
    yield create_react_agent(ChatOpenAI(use_responses_api=True), tools, checkpointer=InMemorySaver()).with_config(tags=["a"])

@dataclasses.dataclass
class Context:
    order: str

def served(config, tools):
    async def look(state, runtime: Runtime[Context]):
        await runtime.store.aput(("orders",), "last", {})
        await ChatOpenAI().ainvoke(state["messages"])
        return {"messages": [("ai", await tools[config["configurable"]["tool"]].ainvoke({"id": runtime.context.order}))]}
    return StateGraph(MessagesState, context_schema=Context).add_node(look).add_edge(START, "look")

class Typed(TypedDict):
    question: str

def typed(tools):
    return StateGraph(Typed).add_node("ask", lambda state: ChatOpenAI().invoke("a") and {}).add_edge(START, "ask").compile()

toolless = create_react_agent(ChatOpenAI(), [])
`;

test("LangGraph graphs run in the shapes that people write them, or say what is missing", async () => {
  await using provider = await startProvider(lookUpOrder);
  const agents = {
    forge: { langgraph: "graphs" },
    responses: { langgraph: "graphs:responses" },
    served: {
      langgraph: "graphs:served",
      context: { order: "$context.order_id" },
      config: { configurable: { tool: 0 } },
    },
    "no-context": { langgraph: "graphs:served" },
    "no-input": { langgraph: "graphs:typed" },
    "no-output": { langgraph: "graphs:typed", input: { question: "$input" } },
    "no-tools": { langgraph: "graphs:toolless" },
    "no-graph": { langgraph: "graphs:dataclasses" },
  };
  const project = variantsOf("langgraph", agents, { "graphs.py": GRAPHS });
  project.write(modelsAt(provider));
  await project.expect(3, "run");
  await assertOutcomes(project, "harness", {
    forge: PASSES,
    responses: PASSES,
    served: PASSES,
    "no-context": /^error harness .*filling Context from `context`.*'order'/,
    "no-input": /^error harness .*input has no messages, only question/,
    "no-output": /^error harness .*Set `output` to one of: question/,
    "no-tools": /^error harness .*none of the task's tools \(get_order\)/,
    "no-graph": /^error harness .*gave a module, which is no langgraph agent/,
  });
});

const AGENTS = `
import dataclasses, sqlite3
from pydantic import BaseModel
from pydantic_ai import Agent, RunContext, TextOutput

def build_agent(payload):
    agent = Agent("openai-chat:gpt-4o", instructions=str(payload["context"]))
    @agent.tool_plain
    def get_order(id: str) -> str:
        return "Northwind"
    return agent

async def taking_tools(model, tools):
    return Agent(model, tools=tools)

class Found(BaseModel):
    text: str

def found(text: str) -> Found:
    return Found(text=text)

mock = Agent("test", output_type=TextOutput(found))

@dataclasses.dataclass
class Deps:
    database: sqlite3.Connection

def connect(payload):
    return Deps(sqlite3.connect(":memory:"))

connected = Agent(deps_type=Deps)

@connected.instructions
async def version(context: RunContext[Deps]) -> str:
    return str(context.deps.database.execute("SELECT 1").fetchone())

def obsolete():
    return Agent("openai:gpt-4o", result_type=str)
`;

test("PydanticAI agents run in the shapes that people write them, or say what is missing", async () => {
  await using provider = await startProvider(lookUpOrder);
  const agents = {
    forge: { pydantic_ai: "agents" },
    factory: { pydantic_ai: "agents:taking_tools" },
    structured: { pydantic_ai: "agents:mock" },
    field: { pydantic_ai: "agents:mock", output: "text" },
    connected: { pydantic_ai: "agents:connected", deps_factory: "agents:connect" },
    "no-deps": { pydantic_ai: "agents:connected" },
    obsolete: { pydantic_ai: "agents:obsolete" },
  };
  const project = variantsOf("pydantic-ai", agents, { "agents.py": AGENTS });
  project.write(modelsAt(provider));
  await project.expect(3, "run");
  await assertOutcomes(project, "harness", {
    forge: PASSES,
    factory: PASSES,
    structured: PASSES,
    field: PASSES,
    connected: PASSES,
    "no-deps": /^error harness .*making its `deps`/,
    obsolete: /^error harness .*result_type/,
  });
});
