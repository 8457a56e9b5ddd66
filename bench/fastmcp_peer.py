"""Imports an OpenAPI document into fastmcp and lists its tools, once for each line of input. It calls nothing."""

import asyncio
import json
import sys
import time
from pathlib import Path

import httpx2
from fastmcp import FastMCP

for line in sys.stdin:
    started = time.perf_counter()
    document = json.loads(Path(sys.argv[1]).read_bytes())
    server = FastMCP.from_openapi(document, client=httpx2.AsyncClient(base_url="http://127.0.0.1"))
    tools = len(asyncio.run(server.list_tools()))
    print(
        json.dumps({"id": json.loads(line)["id"], "tools": tools, "seconds": time.perf_counter() - started}), flush=True
    )
