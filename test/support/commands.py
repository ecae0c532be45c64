from regression_node.configuration import parse_config


def command_settings(**keys):
    signal = {"topic": "joints", "field": "position"}
    command = {"topic": "out", "type": "array", "mode": "velocity", "min": [-1, -1], "max": [1, 1]}
    parameters = {"inputs": ["x"], "outputs": ["y"], "signals": {"x": signal, "y": signal}}
    return parse_config({**parameters, "command": command | keys}).command
