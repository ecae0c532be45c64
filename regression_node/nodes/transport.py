"""Keeps the guard off Fast DDS's shared memory.

All writers on a computer share one lock on each reader's queue there. A learner that is killed or
frozen while it holds the controller's lock would keep the guard's stop from arriving.
"""

from __future__ import annotations

import os
from pathlib import Path

import rclpy

_PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
_OWN_DISCOVERY = (*_PROFILE_VARIABLES, "ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER")


def avoid_shared_memory() -> None:
    """Call before `rclpy.init`. It never changes how far discovery reaches."""
    os.environ.setdefault("FASTDDS_BUILTIN_TRANSPORTS", "UDPv4")
    # For this range, ROS itself adds shared memory whatever that variable says.
    is_local = os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST"
    is_fast_dds = "fastrtps" in rclpy.get_rmw_implementation_identifier()
    if is_local and is_fast_dds and not any(map(os.environ.get, _OWN_DISCOVERY)):
        profile = str(Path(__file__).with_name("localhost_udp.xml"))
        os.environ.update(dict.fromkeys(_PROFILE_VARIABLES, profile))
        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SYSTEM_DEFAULT"


def uses_shared_memory() -> bool:
    """Whether this process does after all, because of the user's own settings."""
    mappings = Path("/proc/self/maps").read_text(errors="replace")
    return "/fastrtps_port" in mappings or "/fastdds_port" in mappings
