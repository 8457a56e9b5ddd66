"""An agent on Anthropic's Messages API, with its tools from toolcrib.

    pip install anthropic
    python anthropic_agent.py USER MESSAGE...

Each MESSAGE is one turn. Set TOOLCRIB_URL, TOOLCRIB_KEY (a service key), MODEL and ANTHROPIC_API_KEY.
"""

import os
import sys
from typing import Any

import httpx2
from anthropic import Anthropic
from anthropic.types import MessageParam


def toolcrib(path: str, **body: object) -> Any:
    headers = {"Authorization": f"Bearer {os.environ['TOOLCRIB_KEY']}"}
    reply = httpx2.post(os.environ["TOOLCRIB_URL"] + path, headers=headers, json=body, timeout=300)
    if reply.is_error:
        sys.exit(f"toolcrib answered {reply.status_code}: {reply.text}")
    return reply.json()


if len(sys.argv) < 3:
    sys.exit(__doc__)
user, *turns = sys.argv[1:]
client = Anthropic()
session = toolcrib("/v1/sessions", user=user, provider="anthropic", message=turns[0])
tools = session["tools"]
# Only ever appended to, so that the prompt cache and earlier thinking stay valid.
history: list[MessageParam] = []

for turn in turns:
    history.append({"role": "user", "content": turn})
    while True:
        reply = client.messages.create(
            model=os.environ["MODEL"],
            max_tokens=8192,
            cache_control={"type": "ephemeral"},
            system=session["system"],
            tools=tools,
            messages=history,
            extra_headers=session["headers"],
        )
        history.append({"role": "assistant", "content": reply.content})
        if reply.stop_reason != "tool_use":
            break
        step = toolcrib(f"/v1/sessions/{session['id']}/calls", calls=reply.to_dict(mode="json")["content"])
        if step["pending"]:
            sys.exit(f"this example neither runs nor confirms calls: {step['pending']}")
        history += step["messages"]
        tools = step["tools"]
    print("".join(block.text for block in reply.content if block.type == "text"))
