"""As much of HTTP/2's header compression (RFC 7541) as it takes to make a gRPC call and read why it failed."""

from typing import Dict, Mapping, Tuple

# The Huffman code is canonical, so its symbols by length define it. gRPC's headers hold only printable ones.
_SYMBOLS_BY_LENGTH = (
    (5, "012aceiost"),
    (6, " %-./3456789=A_bdfghlmnpru"),
    (7, ":BCDEFGHIJKLMNOPQRSTUVWYjkqvwxyz"),
    (8, "&*,;XZ"),
    (10, '!"()?'),
    (11, "'+|"),
    (12, "#>"),
    (13, "\0$@[]~"),
    (14, "^}"),
    (15, "<`{"),
    (19, "\\"),
)
_INDEXED, _TO_BE_INDEXED, _TABLE_SIZE, _HUFFMAN = 0x80, 0x40, 0x20, 0x80


def _huffman_code() -> Dict[str, str]:
    symbols, code, previous = {}, 0, 0
    for length, group in _SYMBOLS_BY_LENGTH:
        code, previous = code << (length - previous), length
        for symbol in group:
            symbols[format(code, f"0{length}b")] = symbol
            code += 1
    return symbols


_SYMBOLS = _huffman_code()


def encode(headers: Mapping[str, str]) -> bytes:
    return b"".join(b"\0" + _literal(name) + _literal(value) for name, value in headers.items())


def _literal(text: str) -> bytes:
    data = text.encode("ascii", "replace")
    return (bytes([len(data)]) if len(data) < 0x7F else b"\x7f" + varint(len(data) - 0x7F)) + data


def varint(number: int) -> bytes:
    """Seven bits to a byte, the lowest first, as in protobuf."""
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def spelled_out(block: bytes) -> Dict[str, str]:
    """The headers whose names are not taken from a table. Raises ValueError where the block is cut short."""
    headers, at = {}, 0
    while at < len(block):
        first = block[at]
        if first & _INDEXED or first & (_TO_BE_INDEXED | _TABLE_SIZE) == _TABLE_SIZE:
            at = _integer(block, at, 0x7F if first & _INDEXED else 0x1F)[1]
            continue
        index, at = _integer(block, at, 0x3F if first & _TO_BE_INDEXED else 0x0F)
        name, at = ("", at) if index else _string(block, at)
        value, at = _string(block, at)
        if name:
            headers[name] = value
    return headers


def _integer(block: bytes, at: int, mask: int) -> Tuple[int, int]:
    if at < len(block) and block[at] & mask < mask:
        return block[at] & mask, at + 1
    number = mask
    for index, byte in enumerate(block[at + 1 : at + 5]):
        number += (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return number, at + index + 2
    raise ValueError("a header is cut short")


def _string(block: bytes, at: int) -> Tuple[str, int]:
    length, start = _integer(block, at, 0x7F)
    data = block[start : start + length]
    if len(data) < length:
        raise ValueError("a header is cut short")
    if not block[at] & _HUFFMAN:
        return data.decode("ascii", "replace"), start + length
    text = code = ""
    for bit in "".join(format(byte, "08b") for byte in data):
        code += bit
        if code in _SYMBOLS:
            text, code = text + _SYMBOLS[code], ""
    return text, start + length
