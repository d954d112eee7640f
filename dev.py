"""Work in a clone, on Windows, macOS or Linux: ``python dev.py demo``, ``python dev.py test``.

Each command first installs what it needs into .venv. Further arguments are passed on.
"""

import argparse
import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
HOME = ROOT / ".venv"


def program(name: str, home: Path = HOME) -> Path:
    """A program of an environment."""
    return home / "Scripts" / f"{name}.exe" if os.name == "nt" else home / "bin" / name


def call(*command: object, **variables: str) -> None:
    """Run a program in the clone, and end with its exit code if it fails."""
    if code := subprocess.call(list(map(str, command)), cwd=ROOT, env=os.environ | variables):
        sys.exit(code)


def install(mark: Path, *requests: list[object]) -> None:
    """Make these requests of pip in the environment that holds `mark`, unless that was done."""
    pins = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    state = hashlib.sha256(pins).hexdigest()
    if mark.exists() and mark.read_text() == state:
        return
    print(f"Installing into {mark.parent} ...", flush=True)
    if not program("pip", mark.parent).exists():
        venv.create(mark.parent, with_pip=True, symlinks=os.name != "nt")
    for request in requests:
        # Compiling every module of every library takes longer than installing them.
        pip = [program("python", mark.parent), "-m", "pip"]
        call(*pip, "install", "--quiet", "--no-compile", *request)
    mark.write_text(state)


def install_tools() -> None:
    """The tests also read results with an older DuckDB, kept in a folder of its own."""
    install(
        HOME / "installed-dev",
        ["--constraint", "constraints.txt", "--editable", ".[dev,dask]"],
        ["--upgrade", "--no-warn-conflicts", "--target", HOME / "duckdb-1.4", "duckdb==1.4.*"],
    )


def demo(*arguments: str) -> None:
    """Rank the US states."""
    install(HOME / "installed", ["--constraint", "constraints.txt", "--editable", "."])
    call(program("eigenindex"), "demo", *arguments)


def test(*arguments: str) -> None:
    """Run the quick tests. A later -m takes the place of the one here."""
    install_tools()
    options = ["--numprocesses", "2", "--dist", "loadgroup", "-m", "not long", *arguments]
    # Many tests start processes, which start sooner with bytecode and without idle BLAS threads.
    quick = {"PYTHONDONTWRITEBYTECODE": "", "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    call(program("pytest"), *options, **quick)


def test_long(*arguments: str) -> None:
    """Run the drills. Those of Postgres and S3 skip unless the servers' programs are installed."""
    install_tools()
    extras = ".[delta,postgres,s3]"
    install(
        HOME / "installed-sources",
        ["--constraint", "constraints.txt", "--editable", extras],
        ["--upgrade", "--no-deps", "--target", HOME / "pandas", "pandas==3.*"],
    )
    test("-m", "long", *arguments)


def lint() -> None:
    """Check style, types and imports."""
    install_tools()
    call(program("ruff"), "check", ".")
    call(program("ruff"), "format", "--check", ".")
    call(program("mypy"))
    call(program("lint-imports"))


def messages(*languages: str) -> None:
    """Bring the catalogues up to the source, and begin one for each language given."""
    install_tools()
    call(program("python"), "tools/catalogues.py", *languages)


def benchmark(*cases: str) -> None:
    """Run the benchmarks. pandas gets its own environment: pandera imports it wherever it is."""
    install_tools()
    rivals = ["duckdb", "pandas", "polars", "pyarrow", "scikit-learn"]
    work = Path(os.environ.get("BENCHMARK_WORK") or ROOT / "benchmarks/work").resolve()
    install(work / "venv/installed", ["--constraint", "constraints.txt", *rivals])
    call(program("python"), "benchmarks/run.py", *cases, BENCHMARK_WORK=str(work))


if __name__ == "__main__":
    functions = demo, test, test_long, lint, messages, benchmark
    commands = {f.__name__.replace("_", "-"): f for f in functions}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=commands)
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    given = parser.parse_args()
    commands[given.command](*given.arguments)
