"""Has openapi-core judge the requests that toolcrib sends to a mock on loopback."""

import json
import logging
import random
import threading
from pathlib import Path
from typing import Any

from common import Json, Toolcrib, encode, require
from openapi_arguments import invent
from openapi_documents import narrowed, operations

SEED = 1
CREDENTIAL = "bench:password"


class Mock:
    """Answers 200 to a request that `document` allows, and 422 with the reason to any other."""

    def __init__(self) -> None:
        from werkzeug import Request
        from werkzeug.serving import make_server

        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self.document: Json = {}
        self.server = make_server("127.0.0.1", 0, Request.application(lambda request: self.answer(request)))
        self.url = f"http://127.0.0.1:{self.server.server_port}/base"
        threading.Thread(target=self.server.serve_forever, daemon=True).start()

    def answer(self, request: Any) -> Any:
        from openapi_core import Config, OpenAPI
        from openapi_core.contrib.werkzeug import WerkzeugOpenAPIRequest
        from werkzeug import Response

        try:
            judge = OpenAPI.from_dict(self.document, config=Config(spec_validator_cls=None))
            judge.validate_request(WerkzeugOpenAPIRequest(request))
        except Exception as error:
            cause = error.__cause__ or error
            details = "; ".join(one.message[-160:] for one in getattr(cause, "schema_errors", [])) or str(cause)
            return Response(f"{type(error).__name__}, {type(cause).__name__}: {details:.300}", 422)
        return Response("accepted")


def judge(toolcrib: Toolcrib, path: Path, document: Json, sample: int) -> dict[str, str | None]:
    """For each sampled operation, why its request was not accepted, or None."""
    chance, mock, everything = random.Random(SEED), Mock(), operations(document)
    schemes = document.get("securityDefinitions") or document.get("components", {}).get("securitySchemes", {})
    config = toolcrib.home / "openapi.toml"
    config.write_text(
        f"[search]\nranker = 'keyword'\n[tools]\nmode = 'direct'\n"
        f"[openapi.api]\ndocument = {json.dumps(str(path))}\nbase_url = '{mock.url}'\n[openapi.api.credentials]\n"
        + "".join(f"{json.dumps(name)} = '{CREDENTIAL}'\n" for name in schemes)
    )
    verdicts: dict[str, str | None] = {}
    with (
        toolcrib.start("serve", "--config", config) as server,
        toolcrib.start("search", "--batch", "--config", config) as search,
    ):
        server.initialize()
        schemas = {tool["name"]: tool["inputSchema"] for tool in server.rpc("tools/list", {})[0]["result"]["tools"]}
        for route, method in chance.sample(everything, min(sample, len(everything))):
            label, name = f"{method.upper()} {route}", document["paths"][route][method].get("operationId")
            hits = search.ask({"id": label, "query": f"api__{name}"})[0]["hits"]
            tool = next((hit["id"] for hit in hits if hit["name"] == name), None)
            require(tool, f"{label} of {path.name} has no operationId of its own, which the benchmark needs")
            arguments = invent(schemas[tool], chance)
            if arguments is None:
                verdicts[label] = "not sent, since no valid arguments were made up"
                continue
            mock.document = narrowed(document, route, method, mock.url)
            result = server.rpc("tools/call", {"name": tool, "arguments": arguments})[0]["result"]
            said = " ".join(result["content"][0]["text"].split()).removeprefix("HTTP 422 Unprocessable Entity ")
            verdicts[label] = None if said == "accepted" else f"{said:.400} Arguments: {encode(arguments):.300}"
    mock.server.shutdown()
    return verdicts
