#!/usr/bin/env python3
"""List the topics of a ROS 1 or ROS 2 bag, or make a run of them.

Each option of `rangecal import` that takes a file also takes a topic, or a quoted pattern of topics. A topic
becomes a table with a row for each message, or for each element of its array of measurements.
"""

from __future__ import annotations

import argparse
import csv
import fnmatch
import glob
import json
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

try:
    import numpy as np
    from rosbags.highlevel import AnyReader
    from rosbags.interfaces import Nodetype
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore
except ImportError as missing:
    if not {"-h", "--help"} & set(sys.argv):
        sys.exit(f"rangecal-bag: {missing}; it needs rosbags, as from `python3 -m pip install rosbags`")

KINDS = ("ranges", "tdoa", "beacons", "truth", "odometry", "pairs")
VALUE_FIELDS = {"ranges": "range", "pairs": "range", "tdoa": "difference"}
IMPORT_OPTIONS = ("up", "rename", "ignore", "speeds-at", "distances", "rise", "seed", "threads")
# The names of a measured value, best first.
VALUE_NAMES = (
    r"ranges?|dis(t|tance)?s?(_arr)?|diff(erence)?",
    r"(?!.*(min|max|err|dot|var|std)).*(range|dist).*",
    "data",
)
STAMP = "builtin_interfaces/msg/Time"


class BagError(Exception):
    """A fault in the bag or the request, for the user to read."""


@dataclass(frozen=True)
class Field:
    """A value in a message: at `path`, or at `inner` within each element of the array there."""

    path: tuple[str, ...]
    inner: tuple[str, ...] | None
    type: str
    length: int = 0  # of a fixed array

    @property
    def name(self) -> str:
        return ".".join(self.inner or self.path)

    def text(self, message: object, index: int) -> str:
        value: Any = follow(message, self.path)
        if self.inner is not None:
            if index >= len(value):
                return ""
            value = follow(value[index], self.inner)
        if self.type == STAMP:
            return seconds(value.sec * 10**9 + value.nanosec)
        # A float32 of 4.366 is no measurement of 4.366000175.
        return str(np.float32(value) if self.type == "float32" else int(value) if self.type == "bool" else value)


def follow(value: Any, path: tuple[str, ...]) -> Any:
    for name in path:
        value = getattr(value, name)
    return value


def seconds(nanoseconds: int) -> str:
    return f"{nanoseconds // 10**9}.{nanoseconds % 10**9:09}"


def fields_of(types: Any, message_type: str, path: tuple[str, ...] = ()) -> Iterator[Field]:
    """Every value in a type, but those in arrays within arrays."""
    for name, (node, detail) in types.fielddefs[message_type][1]:
        is_array = node in (Nodetype.ARRAY, Nodetype.SEQUENCE)
        length = detail[1] if node == Nodetype.ARRAY else 0
        node, detail = detail[0] if is_array else (node, detail)
        if node == Nodetype.BASE or detail == STAMP:
            yield Field((*path, name), () if is_array else None, STAMP if detail == STAMP else detail[0], length)
        elif is_array:
            inside = (f for f in fields_of(types, detail) if f.inner is None)
            yield from (Field((*path, name), f.path, f.type, length) for f in inside)
        else:
            yield from fields_of(types, detail, (*path, name))


def find_value(fields: list[Field], named: str = "") -> Field | None:
    """The field with the name that the user gave, or else the one most like a measured range."""
    numbers = sorted((f for f in fields if re.match("float|u?int(16|32|64)", f.type)), key=lambda f: f.inner is None)
    patterns = (re.escape(named),) if named else VALUE_NAMES
    return next((f for p in patterns for f in numbers if re.fullmatch(p, f.name, re.IGNORECASE)), None)


def has_position(fields: list[Field]) -> bool:
    return any(re.fullmatch(r"(.*\b(position|translation|point|pos|linear)\.)?x", f.name) for f in fields)


class Table:
    """The columns that one type of message gives."""

    def __init__(self, fields: list[Field], kind: str, named: str = "") -> None:
        single = [f for f in fields if f.inner is None]
        self.value = find_value(fields, named) if kind in VALUE_FIELDS else None
        lead = self.value or (None if has_position(single) else next((f for f in fields if f.inner), None))
        self.array = lead.path if lead and lead.inner is not None else None
        # The array's own fields have the first choice of names; then come the arrays that run beside it.
        chosen = [f for f in fields if f.path == self.array]
        chosen += [
            f
            for f in fields
            if lead and self.array and f.inner is not None and f.path != self.array and f.length == lead.length
        ]
        self.stamp = next((f for f in chosen + single if f.name in ("header.stamp", "stamp") and f.type == STAMP), None)
        self.columns: dict[str, Field] = {}
        for f in chosen + single:
            # Beside an array of beacons, the message's own id and position are the tag's.
            is_tags = self.array and f.inner is None and re.fullmatch(r"id|name|addr(ess)?|(.*\.)?[xyz]", f.name)
            is_taken = is_tags or f.name in (*self.columns, "time", "topic")
            if f is not self.stamp:
                self.columns["_".join(("message", *f.path, *(f.inner or ()))) if is_taken else f.name] = f


class Bag:
    def __init__(self, reader: AnyReader, definitions: list[Path]) -> None:
        self.reader = reader
        self.types = reader.typestore
        for path in definitions:
            name = "/".join(path.resolve().with_suffix("").parts[-3:])
            self.types.register(get_types_from_msg(path.read_text(encoding="utf-8"), name))
        self.topics = {name: topic for name, topic in reader.topics.items() if topic.msgcount}

    def matches(self, pattern: str) -> list[str]:
        return [t for t in self.topics if fnmatch.fnmatchcase(t.lstrip("/"), pattern.lstrip("/"))]

    def fields(self, topic: str) -> list[Field]:
        try:
            return list(fields_of(self.types, self.topics[topic].msgtype or ""))
        except KeyError as unknown:
            raise BagError(f"{topic}: the bag does not define {unknown}; give --msg PACKAGE/msg/NAME.msg") from None

    def messages(self, topics: list[str]) -> Iterator[tuple[str, int, object]]:
        connections = [c for t in topics for c in self.topics[t].connections]
        decode, latest = self.reader.deserialize, get_typestore(Stores.LATEST)
        for connection, received, raw in self.reader.messages(connections):
            try:
                message = decode(raw, connection.msgtype)
            except AssertionError:  # later releases of ROS 2 lengthened some standard types
                message = latest.deserialize_cdr(raw, connection.msgtype)
            yield connection.topic, received, message

    def write(self, topics: list[str], table: Table, stream: TextIO) -> None:
        if len({self.topics[t].msgtype for t in topics}) > 1:
            raise BagError(f"{', '.join(topics)} are not all of one type")
        parts = {t: t.strip("/").split("/") for t in topics}
        depth = max(map(len, parts.values())) if len(topics) > 1 else 0
        varying = [i for i in range(depth) if len({tuple(p[i : i + 1]) for p in parts.values()}) > 1]
        labels = {
            t: ["/".join(p[i] for i in varying if i < len(p)) or "/".join(p), *(p + [""] * depth)[:depth]]
            for t, p in parts.items()
        }
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(
            [
                "time",
                *table.columns,
                *["array_index"] * bool(table.array),
                "receipt_time",
                "topic",
                *(f"topic_{i + 1}" for i in range(depth)),
            ]
        )
        stamps: dict[str, Field | None] = {}
        for topic, received, message in self.messages(topics):
            for index in range(len(follow(message, table.array)) if table.array else 1):
                if topic not in stamps:
                    stamps[topic] = choose_stamp(topic, table.stamp, message, received)
                stamp = stamps[topic]
                cells = [f.text(message, index) for f in table.columns.values()] + [str(index)] * bool(table.array)
                writer.writerow(
                    [
                        stamp.text(message, index) if stamp else seconds(received),
                        *cells,
                        seconds(received),
                        *labels[topic],
                    ]
                )


def choose_stamp(topic: str, stamp: Field | None, message: object, received: int) -> Field | None:
    """The topic's own stamp, unless its driver leaves that unset."""
    time = float(stamp.text(message, 0) or 0) if stamp else 0
    if time and abs(time - received / 1e9) > 1:
        print(
            f"warning: {topic} is stamped {time - received / 1e9:+.1f} s from the bag's clock; "
            "map time=receipt_time if the other topics are not",
            file=sys.stderr,
        )
    return stamp if time else None


def suggest(bag: Bag, known: dict[str, list[Field]]) -> list[str]:
    """Options for the likeliest topics, the busiest first."""
    topics = sorted(known, key=lambda t: -bag.topics[t].msgcount)
    wheels = [
        t for t in topics if has_position(known[t]) and re.search("odom", f"{t} {bag.topics[t].msgtype}", re.IGNORECASE)
    ]
    radios = [
        t
        for t in topics
        if find_value(known[t]) and not re.search("scan|imu|image|cloud", str(bag.topics[t].msgtype), re.IGNORECASE)
    ]
    radios = [
        t
        for t in radios
        if re.search("uwb|range|dist|anchor|tof|tdoa", f"{t} {[f.name for f in known[t]]}", re.IGNORECASE)
    ]
    poses = [
        t
        for t in topics
        if has_position([f for f in known[t] if f.inner is None and "linear" not in f.path])
        and t not in wheels + radios
    ]
    poses.sort(key=lambda t: not re.search("vicon|vrpn|mocap|optitrack|vive|truth", t, re.IGNORECASE))
    words = []
    for topic in radios[:1]:
        # A topic for each beacon: those of one type whose names differ from this in one part.
        parts = topic.split("/")
        patterns = [topic] + ["/".join([*parts[:i], "*", *parts[i + 1 :]]) for i in range(len(parts) - 1, 0, -1)]
        alike = [p for p in patterns if {bag.topics[t].msgtype for t in bag.matches(p)} == {bag.topics[topic].msgtype}]
        words += ["--tdoa" if "tdoa" in topic.lower() else "--ranges", max(alike, key=lambda p: len(bag.matches(p)))]
    return words + [
        word for kind, found in (("--truth", poses), ("--odometry", wheels)) for t in found[:1] for word in (kind, t)
    ]


def list_topics(bag: Bag, options: argparse.Namespace) -> None:
    known = {}
    for topic in bag.topics:
        try:
            known[topic] = bag.fields(topic)
        except BagError as error:
            print(f"warning: {error}", file=sys.stderr)
    command = shlex.join(
        [
            "rangecal-bag",
            *map(str, options.bags),
            *(f"--msg={m}" for m in options.msg),
            "-o",
            "RUN",
            *suggest(bag, known),
        ]
    )
    if options.json:
        topics = {name: {"type": t.msgtype, "messages": t.msgcount} for name, t in bag.topics.items()}
        print(json.dumps({"topics": topics, "suggestion": command}, indent=2))
        return
    for name, info in bag.topics.items():
        print(f"{name:{max(map(len, bag.topics))}} {info.msgcount:9}  {info.msgtype}")
    print(f"\n`--show TOPIC` prints a topic's columns. Check the topics, and try:\n  {command}")


def words_for(bag: Bag, kind: str, options: argparse.Namespace, path: Path) -> list[str]:
    """The options of `rangecal import` for one kind of log, whose topics it writes to `path`."""
    names, mapping, where = (list(vars(options)[kind + suffix]) for suffix in ("", "_columns", "_where"))
    files = [name for name in names if not bag.matches(name)]
    topics = list(dict.fromkeys(t for name in names for t in bag.matches(name)))
    for name in files:
        if not Path(name).exists() and not glob.glob(name):
            raise BagError(
                f"{name} is neither a file nor a topic with messages; the topics are {', '.join(bag.topics)}"
            )
    if topics:
        field = VALUE_FIELDS.get(kind)
        given = re.search(rf"(?:^|,) *{field} *= *([^:,]*)([^,]*)", ",".join(mapping))
        table = Table(
            bag.fields(topics[0]),
            "wide" if options.wide and kind == "ranges" else kind,
            given[1].strip() if given else "",
        )
        if table.value and not (given and given[1]) and not files:
            mapping.append(f"{field}={table.value.name}{given[2] if given else ''}")
        if "valid" in table.columns and not where and not files:
            where.append("valid!=0")
        with path.open("w", encoding="utf-8", newline="") as stream:
            bag.write(topics, table, stream)
        files.append(str(path))
    return [
        f"--{kind}{suffix}={v}"
        for suffix, values in (("", files), ("-columns", mapping), ("-where", where))
        for v in values
    ]


def make_run(bag: Bag, options: argparse.Namespace) -> int:
    program = shutil.which("rangecal", path=Path(__file__).resolve().parent) or "rangecal"
    words = [
        program,
        "import",
        "-o",
        options.output,
        *(f"--{flag}" for flag in ("wide", "json") if vars(options)[flag]),
    ]
    words += [f"--{name}={value}" for name in IMPORT_OPTIONS for value in vars(options)[name.replace("-", "_")]]
    with tempfile.TemporaryDirectory(prefix="rangecal-bag-") as folder:
        tables = {kind: Path(folder, f"{kind}.csv") for kind in KINDS}
        words += [word for kind in KINDS for word in words_for(bag, kind, options, tables[kind])]
        done = subprocess.run(words, capture_output=True, text=True, errors="replace", check=False)
    for text, stream in ((done.stderr, sys.stderr), (done.stdout, sys.stdout)):
        for kind, path in tables.items():
            text = text.replace(str(path), json.dumps(" ".join(vars(options)[kind]))[1:-1])
        stream.write(text)
    return done.returncode


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="rangecal-bag",
        usage="%(prog)s BAG... [--show TOPIC | -o RUN OPTION...]",
        description=__doc__,
        epilog="`rangecal import --help` describes the other options.",
    )
    parser.add_argument(
        "bags",
        nargs="+",
        type=Path,
        metavar="BAG",
        help="a .bag file, or several; or a ROS 2 bag's folder, .db3 or .mcap",
    )
    parser.add_argument("-o", "--output", metavar="RUN", help="the folder to write")
    parser.add_argument("--show", metavar="TOPIC", help="print a topic's table")
    parser.add_argument(
        "--msg",
        action="append",
        default=[],
        type=Path,
        metavar="PACKAGE/msg/NAME.msg",
        help="a type that the bag does not define",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--wide", action="store_true", help=argparse.SUPPRESS)
    for kind in KINDS:
        parser.add_argument(
            f"--{kind}", action="append", default=[], metavar="TOPIC", help=f"with --{kind}-columns and --{kind}-where"
        )
    for name in (*IMPORT_OPTIONS, *(kind + suffix for kind in KINDS for suffix in ("-columns", "-where"))):
        parser.add_argument(f"--{name}", action="append", default=[], help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.output and any(vars(options)[kind] for kind in KINDS):
        parser.error("name the folder to write with -o RUN")
    return options


def main() -> int:
    options = parse_options()
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        # Only ROS 2 up to Humble records no definitions of its types.
        with AnyReader(options.bags, default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as reader:
            bag = Bag(reader, options.msg)
            if options.output:
                return make_run(bag, options)
            if not options.show:
                list_topics(bag, options)
            elif topics := bag.matches(options.show):
                bag.write(topics, Table(bag.fields(topics[0]), "ranges"), sys.stdout)
            else:
                raise BagError(f"no topic {options.show} has messages")
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except Exception as error:  # a damaged bag fails in whichever library meets the damage
        print(f"rangecal-bag: {options.bags[0]}: {str(error) or 'the bag is damaged'}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
