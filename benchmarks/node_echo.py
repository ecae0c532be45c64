"""The peer of the node benchmark: a bare rclpy node that answers each joint state at once."""

import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState


def main() -> None:
    rclpy.init()
    node = rclpy.create_node("echo")
    answers = node.create_publisher(JointState, "echo", 10)

    def answer(state: JointState) -> None:
        answers.publish(JointState(header=state.header, effort=state.effort))

    node.create_subscription(JointState, "joints", answer, qos_profile_sensor_data)
    try:
        rclpy.spin(node)
    except (KeyboardInterrupt, ExternalShutdownException):
        rclpy.try_shutdown()


if __name__ == "__main__":
    main()
