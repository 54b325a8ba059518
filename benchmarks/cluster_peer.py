"""Faust as its manual shows it: one message an event, read and sent on. `cluster_throughput` runs it."""

import asyncio
import os
import sys
import time

import faust


async def main(servers: str, count: int) -> None:
    app = faust.App("peer", broker=f"kafka://{servers}", topic_disable_leader=True, web_enabled=False)
    scored, began = app.topic("peer-out", value_serializer="json"), []

    @app.agent(app.topic("peer-in", value_serializer="json"))
    async def forward(stream):
        async for number, (key, message) in _numbered(stream.items()):
            if number == 1:
                began.append(time.process_time())
            await scored.send(key=key, value=message | {"model": "supplied"})
            if number == count:
                await app.producer.flush()
                print(count / (time.process_time() - began[0]), flush=True)
                os._exit(0)

    await app.start()
    await asyncio.sleep(900)


async def _numbered(items):
    number = 0
    async for item in items:
        yield (number := number + 1), item


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], int(sys.argv[2])))
