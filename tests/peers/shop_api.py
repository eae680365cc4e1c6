"""A shop's API on FastAPI. It listens on loopback, and prints its port."""

import socket
from typing import Annotated

import uvicorn
from fastapi import Depends, FastAPI, HTTPException
from fastapi.security import APIKeyHeader
from pydantic import BaseModel


def signed_in(key: Annotated[str, Depends(APIKeyHeader(name="X-Shop-Key"))]) -> None:
    if key != "the-key-of-the-shop":
        raise HTTPException(403)


app = FastAPI(dependencies=[Depends(signed_in)])


class Refund(BaseModel):
    amount: float
    reason: str | None = None


@app.get("/orders/{number}", operation_id="getOrder")
def get_order(number: int, language: str | None = None) -> dict[str, object]:
    return {"number": number, "item": "Kessel" if language == "de" else "kettle"}


@app.post("/orders/{number}/refunds", operation_id="refund")
def refund(number: int, refund: Refund) -> str:
    return f"refunded {refund.amount} for {number}"


@app.delete("/orders", operation_id="wipe")
def wipe() -> None:
    pass


listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="error")).run(sockets=[listener])
