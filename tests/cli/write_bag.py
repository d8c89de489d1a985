"""Writes a ROS 2 bag with a topic for each shape of range message, for test_bag.c."""

import sys
from typing import Any

import numpy as np
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

DEFINITIONS = {
    "ByPlace": "uint8 id\nfloat32[3] pos_3d\nfloat32[2] dis_arr",
    "Parallel": "string mobile\nstring[] anchors\nfloat64[] data\nbool[] valid",
    "Node": "uint8 id\nfloat32 dis",
    "Nodes": "uint8 id\nNode[] nodes",
    "Single": "builtin_interfaces/Time stamp\nuint32 responderId\nuint32 precisionRangeMm",
    "Tdoa": "uint8 idA\nuint8 idB\nfloat64 data",
}
store = get_typestore(Stores.ROS2_HUMBLE)
for name, text in DEFINITIONS.items():
    store.register(get_types_from_msg(text, f"radio/msg/{name}"))


def new(name: str, *values: Any) -> Any:
    return store.types[name.replace("/", "/msg/")](*values)


def header(second: int) -> Any:
    return new("std_msgs/Header", new("builtin_interfaces/Time", second, 0), "map")


def messages(second: int) -> dict[str, Any]:
    level, still = new("geometry_msgs/Quaternion", 0, 0, 0, 1), new("geometry_msgs/Vector3", 0, 0, 0)
    pose = new("geometry_msgs/Pose", new("geometry_msgs/Point", second, second / 2, 0), level)
    places = {"robot": new("geometry_msgs/Vector3", second, 2, 0), "door": still}
    frames = [
        new("geometry_msgs/TransformStamped", header(second), frame, new("geometry_msgs/Transform", place, level))
        for frame, place in places.items()
    ]
    return {
        "/by_place": new("radio/ByPlace", 9, np.zeros(3, np.float32), np.array([1.1, 2.2], np.float32)),
        "/parallel": new("radio/Parallel", "T", ["A", "B"], np.array([1.1, 2.2]), np.array([False, True])),
        "/nodes": new("radio/Nodes", 9, [new("radio/Node", 4, 1.1)] * (second - 10)),
        "/single": new("radio/Single", new("builtin_interfaces/Time", second, 250_000_000), 4, 1100),
        "/tdoa": new("radio/Tdoa", 1, 2, -0.5),
        "/dwm/A/distance": new("std_msgs/Float64", 1.1),
        "/dwm/B/distance": new("std_msgs/Float64", 2.2),
        "/tf": new("tf2_msgs/TFMessage", frames),
        "/odom": new(
            "nav_msgs/Odometry",
            header(second),
            "robot",
            new("geometry_msgs/PoseWithCovariance", pose, np.zeros(36)),
            new("geometry_msgs/TwistWithCovariance", new("geometry_msgs/Twist", still, still), np.zeros(36)),
        ),
    }


with Writer(sys.argv[1], version=8) as writer:
    topics = {t: writer.add_connection(t, m.__msgtype__, typestore=store) for t, m in messages(10).items()}
    for second in (10, 11):
        for topic, message in messages(second).items():
            writer.write(topics[topic], second * 10**9 + 5 * 10**8, store.serialize_cdr(message, message.__msgtype__))
