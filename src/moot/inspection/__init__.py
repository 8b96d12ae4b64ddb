"""moot inside Inspect AI: protocols as tasks, and runs as logs. It needs the inspect extra."""
