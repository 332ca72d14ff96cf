"""Starting `replay` with an `exporters.prometheus` section."""

import json


def write_config(folder, section, **others):
    path = folder / "etwmeter.yaml"
    config = {"exporters": {"prometheus": {"listen": "127.0.0.1:0", **section}}, **others}
    path.write_text(json.dumps(config, indent=1))
    return path


def start_server(program, trace, folder, section, *args, **others):
    """Returns the agent and its port. `others` are further sections of the configuration."""
    agent = program.start("replay", trace, "--config", write_config(folder, section, **others),
                          "--listen", "127.0.0.1:0", *args)
    scheme = "https" if "tls_server_config" in section else "http"
    return agent, int(agent.wait_for_stderr(rf"serving {scheme}://127\.0\.0\.1:(\d+)/metrics")[1])
