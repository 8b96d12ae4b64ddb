from moot.cli import app

app(prog_name="moot")
