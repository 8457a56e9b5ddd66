"""A FastAPI app, which writes its own OpenAPI document. It prints its URL, and serves on loopback."""

import asyncio
import socket
from typing import Annotated, Any

import uvicorn
from fastapi import Depends, FastAPI, Form, HTTPException, Query, Request, Response, UploadFile
from fastapi.responses import RedirectResponse
from fastapi.security import APIKeyHeader
from pydantic import BaseModel

KEY = "open-sesame"


def check_key(key: Annotated[str, Depends(APIKeyHeader(name="X-Key"))]) -> None:
    if key != KEY:
        raise HTTPException(403, f"{key} is not the key")


class Folder(BaseModel):
    id: int
    children: list["Folder"] = []


app = FastAPI(title="Folders", generate_unique_id_function=lambda route: route.name)
guarded = [Depends(check_key)]


@app.put("/folders/{id}", dependencies=guarded)
def put_folder(id: str, folder: Folder, tag: Annotated[list[str], Query()]) -> dict[str, Any]:
    """Replace a folder."""
    return {"id": id, "folder": folder, "tags": tag}


@app.post("/files")
async def upload(file: UploadFile, note: Annotated[str, Form()]) -> list[Any]:
    return [file.filename, list(await file.read()), note]


@app.get("/bytes")
def get_bytes(hex: str, media: str) -> Response:
    return Response(bytes.fromhex(hex), headers={"Content-Type": media, "Link": '</bytes?page=2>; rel="next"'})


@app.get("/moved", dependencies=guarded)
def get_moved(to: str) -> Response:
    return RedirectResponse(to)


@app.post("/moved")
def post_moved(to: str) -> Response:
    return RedirectResponse(to)


@app.get("/key")
def get_key(request: Request) -> bool:
    return "X-Key" in request.headers


@app.get("/slow")
async def get_slow() -> None:
    await asyncio.sleep(5)


published: dict[str, Any] = {}


@app.put("/published")
def publish(document: dict[str, Any]) -> None:
    published.update(document)


@app.get("/published")
def get_published() -> dict[str, Any]:
    return published


listener = socket.create_server(("127.0.0.1", 0))
print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])
