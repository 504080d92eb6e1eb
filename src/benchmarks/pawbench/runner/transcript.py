"""Rewrites a trajectory as the OpenClaw session events that graders read."""


def transcript_of(trajectory, answer, settings):
    events = [event("user", [text(settings["prompt"])])]
    main_steps = [step for step in trajectory["steps"] if step["thread"] == 0]
    for step in trajectory["steps"]:
        # Of a side conversation, such as a title or a sub-agent, only what it did is the agent's work.
        is_main = step["thread"] == 0
        if is_main and step["prompt"] and step is not main_steps[0]:
            events.append(event("user", [text(step["prompt"])]))
        blocks = [
            *([{"type": "thinking", "thinking": step["reasoning"]}] if is_main and step["reasoning"] else []),
            *([text(step["text"])] if is_main and step["text"] else []),
            *(tool_call(call, settings) for call in step["toolCalls"]),
        ]
        if blocks:
            events.append(event("assistant", blocks))
        events.extend(tool_result(call) for call in step["toolCalls"] if call["result"] is not None)

    said = [step["text"].strip() for step in main_steps if step["text"].strip()]
    if answer.strip() and [answer.strip()] != said[-1:]:
        events.append(event("assistant", [text(answer)]))
    return events


def tool_call(call, settings):
    arguments = call["arguments"] if isinstance(call["arguments"], dict) else {"input": call["arguments"]}
    keys = {"arguments", settings.get("arguments_key", "arguments")}
    return {"type": "toolCall", "id": call["id"], "name": call["name"], **dict.fromkeys(sorted(keys), arguments)}


def tool_result(call):
    details = {"toolCallId": call["id"], "toolName": call["name"], "isError": bool(call["failed"])}
    return event("toolResult", [text(call["result"])], **details)


def event(role, content, **details):
    return {"type": "message", "message": {"role": role, "content": content, **details}}


def text(words):
    return {"type": "text", "text": words}
