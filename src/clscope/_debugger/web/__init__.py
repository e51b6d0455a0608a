"""The debugger's page and its server."""
