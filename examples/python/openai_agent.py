"""An agent on OpenAI's Responses API, with its tools from toolcrib.

    pip install openai
    python openai_agent.py USER MESSAGE...

Each MESSAGE is one turn. Set TOOLCRIB_URL, TOOLCRIB_KEY (a service key), MODEL and OPENAI_API_KEY.
"""

import os
import sys
from typing import Any

import httpx2
from openai import OpenAI


def toolcrib(path: str, **body: object) -> Any:
    headers = {"Authorization": f"Bearer {os.environ['TOOLCRIB_KEY']}"}
    reply = httpx2.post(os.environ["TOOLCRIB_URL"] + path, headers=headers, json=body, timeout=300)
    if reply.is_error:
        sys.exit(f"toolcrib answered {reply.status_code}: {reply.text}")
    return reply.json()


if len(sys.argv) < 3:
    sys.exit(__doc__)
user, *turns = sys.argv[1:]
client = OpenAI()
session = toolcrib("/v1/sessions", user=user, provider="openai_responses", message=turns[0])
tools = session["tools"]
# Only ever appended to, so that the prompt cache stays valid.
history: list[Any] = []

for turn in turns:
    history.append({"role": "user", "content": turn})
    while True:
        reply = client.responses.create(
            model=os.environ["MODEL"],
            instructions=session["system"],
            tools=tools,
            input=history,
            extra_headers=session["headers"],
        )
        output = [item.to_dict(mode="json") for item in reply.output]
        history += output
        if not any(item.type == "function_call" for item in reply.output):
            break
        step = toolcrib(f"/v1/sessions/{session['id']}/calls", calls=output)
        if step["pending"]:
            sys.exit(f"this example neither runs nor confirms calls: {step['pending']}")
        history += step["messages"]
        tools = step["tools"]
    print(reply.output_text)
