"""Tools of outside MCP servers, as probes."""
