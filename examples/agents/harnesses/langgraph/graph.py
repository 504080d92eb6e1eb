from typing import Any

from langchain_core.messages import HumanMessage
from langchain_core.tools import BaseTool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

model = ChatOpenAI(model="gpt-5.4-mini")


class State(MessagesState):
    question: str
    answer: str


async def build_graph(tools: list[BaseTool]) -> Any:
    with_tools = model.bind_tools(tools) if tools else model

    async def think(state: State) -> dict[str, Any]:
        reply = await with_tools.ainvoke([HumanMessage(state["question"]), *state["messages"]])
        return {"messages": [reply], "answer": reply.text}

    builder = StateGraph(State).add_node("think", think).add_node("tools", ToolNode(tools))
    builder.add_edge(START, "think").add_conditional_edges("think", tools_condition).add_edge("tools", "think")
    return builder.compile()
