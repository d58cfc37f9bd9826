"""The transport that joins a response's small writes."""

import asyncio
import random

from console_api.shared.coalescing import CoalescingTransport


class Wire(asyncio.Transport):
    """A transport that keeps each write, and refuses one after it has closed, as uvloop's does."""

    def __init__(self):
        super().__init__({"peername": "client"})
        self.writes, self.closed = [], False

    def write(self, data):
        assert not self.closed
        self.writes.append(data)

    def close(self):
        self.closed = True

    def is_closing(self):
        return self.closed


async def test_a_head_and_its_body_are_one_write_and_a_lone_head_is_not_kept_waiting():
    transport = CoalescingTransport(wire := Wire())
    transport.write(b"head ")
    transport.writelines([b"bo", b"dy"])
    await asyncio.sleep(0)
    transport.write(b"head of a stream")
    await asyncio.sleep(0)
    assert wire.writes == [b"head body", b"head of a stream"]
    assert transport.get_extra_info("peername") == "client"


async def test_every_byte_arrives_in_order_and_few_are_ever_held():
    chance = random.Random(14)
    transport, sent = CoalescingTransport(wire := Wire()), b""
    for _ in range(300):
        piece = chance.randbytes(chance.choice([0, 1, 500, 9000, 20_000]))
        transport.write(piece)
        sent += piece
        assert len(sent) - sum(map(len, wire.writes)) <= 16 * 1024
        if chance.random() < 0.2:
            await asyncio.sleep(0)
    transport.write(b"last")
    transport.close()
    assert (b"".join(wire.writes), wire.closed) == (sent + b"last", True)


async def test_nothing_is_written_to_a_client_that_has_left(caplog):
    CoalescingTransport(wire := Wire()).write(b"late")
    wire.close()
    await asyncio.sleep(0)
    assert (wire.writes, caplog.text) == ([], "")
