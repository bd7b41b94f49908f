"""What a new user runs: the notebooks, the demo, and the package installed away from the checkout."""

import json
import os
import shutil
import site
import subprocess
import sys
from pathlib import Path

import jupytext
import matplotlib.pyplot as plt
import pytest

from tests.tables import read

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]
MISTAKES = {
    "sociolect.scoer": "attr-defined",
    "sociolect.score(posts='p', model='m', out='o', modle='m')": "call-arg",
    "sociolect.score(posts='p', out='o')": "call-arg",
    "sociolect.score(posts=3, model='m', out='o')": "arg-type",
    "sociolect.train(posts=df, labels='l', out='o', recipe='best')": "arg-type",
    "sociolect.ingest(posts=['a', 'b'], out='o')['cuonts']": "typeddict-item",
    "sociolect.Model.fit(df, df, tragets=['age'])": "call-arg",
    "model.score(df, min_words='ten')": "arg-type",
    "model.score('posts.csv')": "type-var",
    "model.score(df).to_parquet('p')": "operator",
    "model.metrcs": "attr-defined",
}


@pytest.mark.parametrize("path", sorted((ROOT / "notebooks").glob("*.py")), ids=lambda path: path.stem)
def test_a_notebook_runs_cell_by_cell(spark, path, capsys):
    cells, names = jupytext.read(path).cells, {}
    for cell in cells:
        if cell.cell_type == "code":
            exec(compile(cell.source, path, "exec"), names)
    if "folder" in names:
        shutil.rmtree(names["folder"])
    assert plt.get_fignums()
    plt.close("all")
    assert "synthetic" in cells[0].source
    assert capsys.readouterr().out


def test_the_demo_prints_profiles_and_where_they_are(tmp_path):
    done = subprocess.run(["make", "demo", f"DEMO={tmp_path}"], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "synthetic-en-0-00000" in done.stdout
    assert f"{tmp_path}/result/report.html" in done.stdout
    assert read(tmp_path / "result" / "profiles").embedding.notna().all()


def install(source, folder):
    """A new environment that borrows the dependencies, but not the checkout, which only a .pth file names."""
    subprocess.run([sys.executable, "-m", "venv", folder / "env"], check=True)
    [packages] = folder.glob("env/lib/*/site-packages")
    package = f"git+file://{ROOT}"
    if source == "wheel":
        subprocess.run(["git", "clone", "--quiet", ROOT, folder / "clone"], check=True)
        subprocess.run([sys.executable, "-m", "build", "--outdir", folder, folder / "clone"], check=True)
        [package] = folder.glob("*.whl")
    subprocess.run([folder / "env/bin/pip", "install", "--quiet", "--no-deps", package], check=True)
    (packages / "dependencies.pth").write_text(site.getsitepackages()[0])
    return folder / "env"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return install("wheel", tmp_path_factory.mktemp("wheel"))


def test_mypy_accepts_the_notebooks_and_rejects_mistakes_against_the_wheel(wheel, tmp_path):
    for path in (ROOT / "notebooks").glob("*.py"):
        shutil.copy(path, tmp_path / f"notebook_{path.name}")
    lines = [
        "import pyspark.sql, sociolect",
        "df: pyspark.sql.DataFrame",
        "model = sociolect.Model.load('m')",
    ]
    (tmp_path / "mistakes.py").write_text("\n".join([*lines, *MISTAKES]))
    command = [sys.executable, "-m", "mypy", "--python-executable", wheel / "bin/python", "--output", "json"]
    outside = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "MYPYPATH")}
    done = subprocess.run(
        [*command, "--ignore-missing-imports", "."], cwd=tmp_path, env=outside, capture_output=True, text=True
    )
    errors = [json.loads(line) for line in done.stdout.splitlines()]
    found = {
        (error["file"], error["line"], error["code"]) for error in errors if error["severity"] == "error"
    }
    expected = {("mistakes.py", line, code) for line, code in enumerate(MISTAKES.values(), len(lines) + 1)}
    assert found == expected, done.stdout + done.stderr


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_run_works_when_installed(source, files, tmp_path, request):
    env = request.getfixturevalue("wheel") if source == "wheel" else install(source, tmp_path)
    flags = ["--posts", files.posts, "--labels", files.labels, "--encoder", files.encoder, "--out", "out"]
    flags += ["--recipe", "xrce", "--targets", "age_group"]  # This recipe needs the package's data files.
    # The tests' own session has set this, and the executors would then import the checkout.
    variables = {name: value for name, value in os.environ.items() if name != "PYSPARK_PYTHON"}
    subprocess.run([env / "bin/sociolect", "run", *flags], cwd=tmp_path, env=variables, check=True)
    assert read(tmp_path / "out" / "profiles").age_group.notna().sum() > 100
    assert list(env.glob("lib/*/site-packages/sociolect/xrce/__pycache__/*.nbi"))
