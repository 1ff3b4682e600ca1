"""Writes the cache under v1/ from the description in docs/cache.md alone."""

import hashlib
import struct
from pathlib import Path

VALUES: dict[str, bytes] = {"empty": b"", "size": b"1234567", "two chunks": b"id,name\n" * 4100}


def crc32c(data: bytes) -> bytes:
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ (0x82F63B78 * (crc & 1))
    return struct.pack("<I", crc ^ 0xFFFFFFFF)


def main() -> None:
    root = Path(__file__).parent / "v1" / "bergfs-v1"
    totals = [0] * 16
    for key, value in VALUES.items():
        digest = hashlib.sha256(key.encode()).digest()
        sums = b"".join(crc32c(value[at : at + 32768]) for at in range(0, len(value), 32768))
        trailer = sums + digest + struct.pack("<Q8sI", len(value), b"bergfs", 1)
        contents = value + trailer + crc32c(trailer)
        name = digest.hex()[:32]
        (root / name[0]).mkdir(parents=True, exist_ok=True)
        (root / name[0] / name).write_bytes(contents)
        totals[int(name[0], 16)] += -(-len(contents) // 4096) * 4096 + 128
    ledger = struct.pack("<16Q", *totals)
    (root / "ledger").write_bytes(ledger + crc32c(ledger))


if __name__ == "__main__":
    main()
