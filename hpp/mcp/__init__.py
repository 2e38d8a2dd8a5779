"""hpp's use cases as MCP tools. None of them approves, enrols or adopts."""
