"""Small bags, written as the recorders write them."""

from rosbags import rosbag2

from support.messages import TYPES


def write_bag(folder, events, storage="MCAP", compression=None):
    """events: (arrival, topic, message); a message may also be a pair (type, raw bytes)."""
    writer = rosbag2.Writer(folder, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for arrival, topic, message in events:
            is_raw = isinstance(message, tuple)
            kind = message[0] if is_raw else message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=TYPES)
            raw = message[1] if is_raw else TYPES.serialize_cdr(message, kind)
            writer.write(connections[topic], round(arrival * 1e9), raw)
    return folder
