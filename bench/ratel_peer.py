"""Ratel over the catalog file in argv[1]. Answers each query line with the seconds that the search itself took.

It has a process of its own, so that its start and its memory can be measured.
"""

import asyncio
import json
import sys
import time

from ratel_ai import ExecutableTool, ToolCatalog


async def main() -> None:
    catalog = ToolCatalog()
    with open(sys.argv[1], "rb") as file:
        await catalog.register(
            [
                ExecutableTool(
                    f"{tool['app']}__{tool['name']}",
                    tool["name"],
                    tool.get("description") or "",
                    tool.get("inputSchema") or {},
                    execute=print,
                )
                for tool in map(json.loads, filter(bytes.strip, file))
            ]
        )
    for line in map(json.loads, sys.stdin.buffer):
        query = " ".join(line["queries"])
        started = time.perf_counter()
        catalog.search(query, 8)
        print(json.dumps({"id": line["id"], "seconds": time.perf_counter() - started}), flush=True)


if __name__ == "__main__":
    asyncio.run(main())
