"""Reading bags into rows, beside rosbags decoding the same topics. Prints Markdown tables.

Needs 1.1 GB in the temporary folder, for one bag at a time.
"""

import multiprocessing
import resource
import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from rosbags import rosbag2
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from regression_node.configuration import parse_config
from regression_node.recordings.bags import read_bags

JOINTS = [f"joint_{number}" for number in range(7)]
JOINT_RATE = 500
REPEATS = 3
CONFIG = {
    "data_dir": "unused",
    "inputs": ["q", "qd", "qdd"],
    "outputs": ["tau"],
    "signals": {
        "q": {"topic": "/joint_states", "field": "position"},
        "qd": {"topic": "/joint_states", "field": "velocity"},
        "qdd": {"topic": "/joint_states", "field": "velocity", "derivative": True},
        "tau": {"topic": "/joint_states", "field": "effort"},
    },
}


def write_bag(folder, storage, seconds, with_images):
    """Seven joints at 500 Hz and, if wanted, VGA colour images at about 30 Hz."""
    store = get_typestore(Stores.ROS2_JAZZY)
    types = {name.rpartition("/")[2]: kind for name, kind in store.types.items()}
    pixels = np.random.default_rng(0).integers(0, 256, 480 * 640 * 3, dtype=np.uint8)
    plugin = rosbag2.StoragePlugin[storage.upper()]
    with rosbag2.Writer(folder, version=8, storage_plugin=plugin) as writer:
        connections = {
            kind: writer.add_connection(topic, f"sensor_msgs/msg/{kind}", typestore=store)
            for topic, kind in [("/joint_states", "JointState"), ("/image", "Image")]
        }
        for step in range(seconds * JOINT_RATE):
            stamp = 1_700_000_000 * 10**9 + step * 10**9 // JOINT_RATE
            header = types["Header"](types["Time"](*divmod(stamp, 10**9)), "")
            phase = step / JOINT_RATE + np.arange(7)
            contents = {"JointState": (JOINTS, np.sin(phase), np.cos(phase), -np.sin(phase))}
            if with_images and step % 17 == 0:
                contents["Image"] = (480, 640, "rgb8", 0, 640 * 3, pixels)
            for kind, content in contents.items():
                connection = connections[kind]
                raw = store.serialize_cdr(types[kind](header, *content), connection.msgtype)
                writer.write(connection, stamp, raw)


def ours(folder):
    return len(read_bags([folder], parse_config(CONFIG)).episodes[0].x)


def peer(folder):
    count = 0
    with AnyReader([folder]) as reader:
        wanted = [c for c in reader.connections if c.topic == "/joint_states"]
        for connection, _, raw in reader.messages(wanted):
            reader.deserialize(raw, connection.msgtype)
            count += 1
    return count


def timed(read, folder):
    start = time.process_time()
    count = read(folder)
    seconds = time.process_time() - start
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, count


def in_new_process(function, *arguments):
    """So that the peak memory is the function's own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def compare(folder, storage, seconds, with_images):
    """The bag's size in MB, then the fastest run of each reader: seconds, peak MB and rows."""
    in_new_process(write_bag, folder, storage, seconds, with_images)
    size = sum(file.stat().st_size for file in folder.iterdir()) / 1e6
    runs = [[in_new_process(timed, read, folder) for read in (ours, peer)] for _ in range(REPEATS)]
    shutil.rmtree(folder)
    own, other = map(min, zip(*runs, strict=True))
    assert own[2] == other[2] == seconds * JOINT_RATE
    return size, own, other


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "bag")
        print("| Bag, mostly images | Rows | Ours | rosbags | Ratio | Our peak memory |")
        print("|---|---|---|---|---|---|")
        for storage in ("mcap", "sqlite3"):
            size, (seconds, memory, rows), (decoding, *_) = compare(folder, storage, 37, True)
            print(
                f"| {storage}, {size:,.0f} MB | {rows:,} | {seconds:.2f} s | {decoding:.2f} s "
                f"| {seconds / decoding:.2f} | {memory:.0f} MB |",
                flush=True,
            )
        print("\n| Rows, joints only | Ours | Growth | rosbags | Growth | Our peak memory |")
        print("|---|---|---|---|---|---|")
        results = [compare(folder, "mcap", seconds, False) for seconds in (40, 400)]
        _, first, first_peer = results[0]
        for _, (seconds, memory, rows), (decoding, *_) in results:
            print(
                f"| {rows:,} | {seconds:.2f} s | {seconds / first[0]:.1f} | {decoding:.2f} s "
                f"| {decoding / first_peer[0]:.1f} | {memory:.0f} MB |"
            )


if __name__ == "__main__":
    main()
