"""Servers that stand between Kafka's clients and the mock broker."""

import asyncio
import io
import struct
import threading
from contextlib import contextmanager, suppress

from aiokafka.protocol import group

SYNC_GROUP, INVALID_REQUEST = 14, 42


async def read(reader):
    return await reader.readexactly(int.from_bytes(await reader.readexactly(4)))


def write(writer, frame):
    writer.write(len(frame).to_bytes(4) + frame)


@contextmanager
def relaying(broker, converse, context=None):
    """Gives its port. `converse` gets a client's reader and writer, and the broker's. Either may hang up."""

    async def serve(reader, writer):
        with suppress(asyncio.IncompleteReadError, OSError, asyncio.CancelledError):
            replies, upstream = await asyncio.open_connection(*broker.split(":"))
            try:
                await converse(reader, writer, replies, upstream)
            finally:
                upstream.close()
        writer.close()

    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        loop = runner.get_loop()
        server = loop.run_until_complete(asyncio.start_server(serve, "127.0.0.1", 0, ssl=context))
        (thread := threading.Thread(target=loop.run_forever)).start()
        try:
            yield server.sockets[0].getsockname()[1]
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            server.close()


class LateSyncs:
    """Kafka gives a member its partitions even if it asks after the group's leader has. The mock refuses it then.

    So whether a second worker could join would be a race, run again every 9 s. This answers as Kafka does.
    """

    def __init__(self):
        self._assigned = {}

    async def __call__(self, reader, writer, replies, upstream):
        asked = {}

        async def ask():
            while request := await read(reader):
                if int.from_bytes(request[:2]) == SYNC_GROUP:
                    asked[request[4:8]] = self._noted(request)
                write(upstream, request)

        async def answer():
            while reply := await read(replies):
                member = asked.pop(reply[:4], None)
                # After the request's number come the time throttled, and the error.
                if member in self._assigned and int.from_bytes(reply[8:10]) == INVALID_REQUEST:
                    reply = reply[:4] + group.SyncGroupResponse_v1(0, 0, self._assigned[member]).encode()
                write(writer, reply)

        tasks = [asyncio.create_task(ask()), asyncio.create_task(answer())]
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()

    def _noted(self, request):
        _, version, _, client = struct.unpack(">hhih", request[:10])
        sync = getattr(group, f"SyncGroupRequest_v{version}").decode(io.BytesIO(request[10 + client :]))
        for member, assignment in sync.group_assignment:
            self._assigned[sync.group, sync.generation_id, member] = assignment
        return sync.group, sync.generation_id, sync.member_id
