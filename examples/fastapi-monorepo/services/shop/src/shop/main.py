from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI, HTTPException
from pricing import with_tax
from pydantic import BaseModel

prices: dict[str, int] = {}


class Price(BaseModel):
    cents: int


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    prices["tea"] = 250
    yield


app = FastAPI(title="Shop", version=version("shop"), lifespan=lifespan)


@app.get("/health")
async def health() -> dict[str, str]:
    return {"status": "ok"}


@app.get("/prices/{item}")
async def read_price(item: str) -> Price:
    if item not in prices:
        raise HTTPException(404, "No such item")
    return Price(cents=with_tax(prices[item]))


@app.patch("/prices/{item}")
async def change_price(item: str, price: Price) -> Price:
    prices[item] = price.cents
    return Price(cents=with_tax(price.cents))
