"""The binary encoding as proto/wire.md describes it, to hold the C code to that page."""

import json
import math
import struct

from support.flag_table import FLAGS
from support.measure_table import BY_NAME

PREAMBLE = b"\x89SHB" + struct.pack("<I", 1)
NO_PART = 0xFFFFFFFF
FAULTS = {flag.name: flag.number for flag in FLAGS}
DETAILS = ["thickness_m", "closing_m_s", "normal", "pos_m", "force_n"]


def message(kind, body):
    return struct.pack("<IB", 1 + len(body), kind) + body


def doubles(*values):
    flat = [x for value in values for x in (value if isinstance(value, list) else [value])]
    return struct.pack(f"<{len(flat)}d", *flat)


def sized(text):
    return struct.pack("<I", len(text.encode())) + text.encode()


def record(contact):
    fields = sum(1 << bit for bit, key in enumerate(DETAILS) if key in contact)
    fields |= {True: 1 << 5, False: 1 << 6, None: 0}[contact.get("active")]
    return struct.pack("<dQ", contact["dist_m"], contact["a"] | contact["b"] << 24 | fields << 48)


def extras(faults, readings, fit_names):
    body = struct.pack("<I", len(faults))
    for fault in faults:
        parts = fault.get("a", NO_PART), fault.get("b", NO_PART)
        body += struct.pack("<BII", FAULTS[fault["flag"]], *parts) + sized(fault.get("detail", ""))
    body += struct.pack("<I", len(readings))
    for reading in readings:
        body += struct.pack("<I", fit_names.index(reading["name"])) + doubles(
            reading["lean_rad"],
            reading.get("direction_rad", math.nan),
            reading.get("axis", [math.nan] * 3),
            reading.get("engagement_m", math.nan),
        )
    return body


def measured(readings):
    body = struct.pack("<I", len(readings))
    for reading in readings:
        parts = reading.get("a", NO_PART), reading.get("b", NO_PART)
        body += struct.pack("<BII", list(BY_NAME).index(reading["measure"]), *parts)
        body += doubles(reading["amount"], reading.get("size_m", 0))
    return body


def stretch(fields):
    peak, depths_m = fields.get("peak", {}), fields["depths_m"]
    head = fields.get("world", 0), fields["first_step"], fields.get("contact_count", 0)
    pair = peak.get("a", NO_PART), peak.get("b", NO_PART), peak.get("thickness_m", math.nan)
    return message(7, struct.pack(f"<IQIIId{len(depths_m)}f", *head, *pair, *depths_m))


def encode(fields, fit_names=()):
    """One JSON-lines message, whose parts are given by index."""
    if fields["type"] == "reset":
        return message(3, struct.pack("<I", fields.get("world", 0)))
    if fields["type"] == "stretch":
        return stretch(fields)
    if fields["type"] == "note":
        head = struct.pack("<IB", fields.get("world", 0), len(fields["values"]))
        values = {name: math.nan if v is None else v for name, v in fields["values"].items()}
        return message(6, head + b"".join(k.encode() + b"\0" + doubles(values[k]) for k in values))
    if fields["type"] != "frame":
        return message(1, json.dumps(fields, separators=(",", ":")).encode())
    keys = ("contacts", "faults", "fits", "readings")
    contacts, faults, fits, readings = (fields.get(key, []) for key in keys)
    details = b"".join(doubles(*(c[key] for key in DETAILS if key in c)) for c in contacts)
    head = struct.pack("<IdII", fields.get("world", 0), fields["t_s"], len(contacts), len(details))
    tail = extras(faults, fits, fit_names) if faults or fits or readings else b""
    tail += measured(readings) if readings else b""
    return message(2, head + b"".join(map(record, contacts)) + details + tail)


def decode_frame(data):
    """A whole frame message's time and contacts, as JSON lines would have them."""
    world, t_s, count, size = struct.unpack_from("<IdII", data, 5)
    details = iter(struct.unpack_from(f"<{size // 8}d", data, 25 + 16 * count))
    contacts = []
    for dist_m, ids in struct.iter_unpack("<dQ", data[25 : 25 + 16 * count]):
        contact = {"a": ids & 0xFFFFFF, "b": ids >> 24 & 0xFFFFFF, "dist_m": dist_m}
        for bit, key in enumerate(DETAILS):
            if ids >> 48 + bit & 1:
                is_vector = key in ("normal", "pos_m")
                contact[key] = [next(details) for _ in range(3)] if is_vector else next(details)
        contacts.append(contact)
    return {"type": "frame", "world": world, "t_s": t_s, "contacts": contacts}


def from_hex(text):
    """A golden vector's bytes."""
    return bytes.fromhex("".join(line.split("#")[0] for line in text.splitlines()))


def split(data):
    """The (kind, body) of each message after the preamble, or of each reply."""
    at = len(PREAMBLE) if data.startswith(PREAMBLE) else 0
    while at < len(data):
        length, kind = struct.unpack_from("<IB", data, at)
        yield kind, data[at + 5 : at + 4 + length]
        at += 4 + length
