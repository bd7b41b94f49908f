"""What a new user runs: the notebooks, the demo, and the package installed away from the checkout."""

import shutil
import site
import subprocess
import sys
from pathlib import Path

import jupytext
import pytest

from tests.tables import read

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("path", sorted((ROOT / "notebooks").glob("*.py")), ids=lambda path: path.stem)
def test_a_notebook_runs_cell_by_cell(spark, path, capsys):
    cells, names = jupytext.read(path).cells, {}
    for cell in cells:
        if cell.cell_type == "code":
            exec(compile(cell.source, path, "exec"), names)
    shutil.rmtree(names["folder"])
    assert "synthetic" in cells[0].source
    assert capsys.readouterr().out


def test_the_demo_prints_profiles_and_where_they_are(tmp_path):
    done = subprocess.run(["make", "demo", f"DEMO={tmp_path}"], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "synthetic-en-0-00000" in done.stdout
    assert f"{tmp_path}/result/report.html" in done.stdout
    assert read(tmp_path / "result" / "profiles").embedding.notna().all()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_run_works_when_installed(source, files, tmp_path):
    """The new environment borrows the dependencies, but not the checkout, which only a .pth file names."""
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "env"], check=True)
    [packages] = tmp_path.glob("env/lib/*/site-packages")
    package = f"git+file://{ROOT}"
    if source == "wheel":
        subprocess.run(["git", "clone", "--quiet", ROOT, tmp_path / "clone"], check=True)
        subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, tmp_path / "clone"], check=True)
        [package] = tmp_path.glob("*.whl")
    subprocess.run([tmp_path / "env/bin/pip", "install", "--quiet", "--no-deps", package], check=True)
    (packages / "dependencies.pth").write_text(site.getsitepackages()[0])

    flags = ["--posts", files.posts, "--labels", files.labels, "--encoder", files.encoder, "--out", "out"]
    flags += ["--recipe", "xrce", "--targets", "age_group"]  # This recipe needs the package's data files.
    subprocess.run([tmp_path / "env/bin/sociolect", "run", *flags], cwd=tmp_path, check=True)
    assert read(tmp_path / "out" / "profiles").age_group.notna().sum() > 100
    assert list(packages.glob("sociolect/xrce/__pycache__/*.nbi"))
