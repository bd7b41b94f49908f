import os
import subprocess
import sys

MODULE = """
from sociolect.runtime.compiled import kernel

@kernel
def double(number):
    return 2 * number

print(double(2), len(double.stats.cache_hits))
"""


def test_code_that_came_with_a_package_is_used_where_the_cache_is_elsewhere(tmp_path):
    def result_and_cache_hits(folder, **variables):
        environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
        command = [sys.executable, "-c", "import loops"]
        return subprocess.check_output(command, cwd=folder, env=environment | variables, text=True).split()

    (built := tmp_path / "built").mkdir()
    (built / "loops.py").write_text(MODULE)
    assert result_and_cache_hits(built) == ["4", "0"]
    unpacked = built.rename(tmp_path / "unpacked")
    assert result_and_cache_hits(unpacked, NUMBA_CACHE_DIR=str(tmp_path / "cache")) == ["4", "1"]
