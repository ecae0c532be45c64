# A motion, taught by moving the arm and replayed through a velocity controller.
# Change the joint names, the command topic and the limits to those of your robot.
/**:
  ros__parameters:
    task: motion
    model: gmr
    data_dir: ~/.ros/regression_node/motion
    inputs: [q]
    signals:
      q:
        topic: /joint_states
        field: position
        names: &joints [shoulder_pan_joint, shoulder_lift_joint, elbow_joint,
                        wrist_1_joint, wrist_2_joint, wrist_3_joint]
    motion:
      speed: 0.5  # half the demonstrated speed, until you trust it
    command:
      topic: /forward_velocity_controller/commands
      type: array
      mode: velocity
      names: *joints  # must be the order of the controller's `joints` parameter
      min: [-0.5, -0.5, -0.5, -0.5, -0.5, -0.5]  # rad/s
      max: [0.5, 0.5, 0.5, 0.5, 0.5, 0.5]
      max_rate: [2.0, 2.0, 2.0, 2.0, 2.0, 2.0]  # rad/s^2
