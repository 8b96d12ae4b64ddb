import subprocess
import sys


def test_the_settings_that_help_needs_load_no_provider():
    code = (
        "import sys, moot.models.spending; from moot.models import Model, ModelSettings; "
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "moot.models.settings" in loaded
    assert not {"asyncio", "moot.models.local", "moot.models.served"} & set(loaded)
