"""Making a Linux program smaller, on a machine that may have no `strip` for it."""

import struct

ELF_64_LITTLE_ENDIAN = b"\x7fELF\x02\x01"


def stripped(content: bytes) -> bytes:
    """Without what follows the last segment: debug data, which the loader never reads. Other files stay as they are."""
    if not content.startswith(ELF_64_LITTLE_ENDIAN):
        return content
    table, size, count = struct.unpack_from("<32xQ14xHH", content)
    segments = [struct.unpack_from("<8xQ16xQ", content, table + number * size) for number in range(count)]
    if not segments:
        return content
    kept = bytearray(content[: max(table + count * size, *(offset + length for offset, length in segments))])
    # The header must not point to the table of sections, which is gone.
    kept[40:48], kept[60:64] = bytes(8), bytes(4)
    return bytes(kept)
