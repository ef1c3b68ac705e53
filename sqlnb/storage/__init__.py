"""Where a model's tables live: in temporary tables, or stored under a name with a macro and saved views."""
