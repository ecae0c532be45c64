"""Thin ROS shells: the only modules that import rclpy."""
