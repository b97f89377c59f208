"""Builds a release for this system: an archive with the `hil` command, and a Python wheel.

    python3 packaging/release.py [--out dist]

It needs Rust and a C compiler, and installs its other tools in Cargo's target folder. On Linux, Zig links both files
against glibc 2.17, so that they run on older systems than this one. Each is then tried from an empty folder.
"""

import argparse
import csv
import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import venv
import zipfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
IS_WINDOWS = sys.platform == "win32"
EXE = ".exe" if IS_WINDOWS else ""
PORTABILITY = ["--zig", "--compatibility", "manylinux2014"] if sys.platform == "linux" else []
# With these, the tutorial and the recipes work in the unpacked folder.
BESIDE_THE_COMMAND = ["README.md", "CHANGELOG.md", "LICENSE-APACHE", "LICENSE-MIT", "docs", "editors", "rules"]
LICENCE_FILES = ("license", "licence", "copying", "notice")
SAMPLE = ROOT / "rules/customers/crm.csv"


def run(*command: str | Path, folder: Path = ROOT) -> None:
    subprocess.run(command, cwd=folder, check=True)


def python_with(folder: Path, *packages: str | Path) -> Path:
    """The interpreter of a virtual environment that has these packages."""
    venv.create(folder, with_pip=True)
    python = folder / ("Scripts" if IS_WINDOWS else "bin") / f"python{EXE}"
    run(python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *packages)
    return python


def cargo_metadata() -> Any:
    """Of the Python package, whose dependencies include all of the command's."""
    command = ["cargo", "metadata", "--locked", "--format-version=1", "--filter-platform=host-tuple"]
    return json.loads(subprocess.check_output(command, cwd=ROOT / "python"))


def third_party_licences(packages: list[Any]) -> str:
    """The licences and notices of the libraries that are linked in. Equal texts stand once."""
    names_by_text: dict[str, list[str]] = {}
    for package in packages:
        if package["source"] is None:
            continue
        files = sorted(Path(package["manifest_path"]).parent.iterdir())
        files = [file for file in files if file.is_file() and file.name.lower().startswith(LICENCE_FILES)]
        texts = [file.read_text(encoding="utf-8", errors="replace") for file in files]
        for text in texts or [f"Licensed under {package['license']}.\n"]:
            names_by_text.setdefault(text, []).append(f"{package['name']} {package['version']}")
    return "\n".join(f"{'=' * 80}\n{', '.join(names)}\n\n{text}" for text, names in names_by_text.items())


def build_wheel(python: Path, manifest: Path, profile: str, out: Path, *options: str) -> Path:
    """Maturin also checks that the result needs no library that a system may lack."""
    common = ["--locked", "--profile", profile, "--auditwheel", "check", *PORTABILITY]
    run(python, "-m", "maturin", "build", "-m", manifest, "--interpreter", python, "--out", out, *common, *options)
    (wheel,) = out.glob("*.whl")
    return wheel


def lay_out(folder: Path, command_wheel: Path) -> Path:
    """Fills the archive's folder, and gives the command in it."""
    folder.mkdir()
    hil = folder / f"hil{EXE}"
    with zipfile.ZipFile(command_wheel) as wheel:
        (name,) = (name for name in wheel.namelist() if name.endswith(f"/scripts/{hil.name}"))
        hil.write_bytes(wheel.read(name))
    hil.chmod(0o755)
    run(hil, "man", folder / "man/man1")
    for name in BESIDE_THE_COMMAND:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("out", "tests"))
        else:
            shutil.copy(ROOT / name, folder)
    return hil


def row_count(path: Path) -> int:
    with path.open(encoding="utf-8", newline="") as file:
        return sum(1 for _ in csv.DictReader(file))


def try_dedup(folder: Path, *command: str | Path) -> None:
    folder.mkdir()
    run(*command, folder=folder)
    if not 0 < row_count(folder / "hil-out/golden.csv") < row_count(SAMPLE):
        sys.exit(f"{command[0]} merged none of the sample's records")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--out", type=Path, default=ROOT / "dist", help="the folder for the release's files")
    parser.add_argument("--profile", default="release", help="Cargo's profile; `dev` tries the script sooner")
    arguments = parser.parse_args()
    out = arguments.out.resolve()
    out.mkdir(parents=True, exist_ok=True)

    metadata = cargo_metadata()
    version = next(package["version"] for package in metadata["packages"] if package["name"] == "hil-er")
    # The two workspaces share one build of their dependencies.
    target = Path(os.environ.setdefault("CARGO_TARGET_DIR", str(ROOT / "target"))).resolve()
    os.environ["CARGO_TARGET_DIR"] = str(target)
    tools = python_with(target / "packaging", "--requirement", ROOT / "packaging/requirements.txt")
    # Maturin finds Zig through the first Python on the path.
    os.environ["PATH"] = f"{tools.parent}{os.pathsep}{os.environ['PATH']}"

    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        command_wheel = build_wheel(
            tools, ROOT / "Cargo.toml", arguments.profile, scratch / "command", "--bindings=bin"
        )
        folder = scratch / f"hil-{version}-{platform.system()}-{platform.machine()}".lower()
        try_dedup(scratch / "try-command", lay_out(folder, command_wheel), "dedup", SAMPLE)

        wheel = build_wheel(tools, ROOT / "python/Cargo.toml", arguments.profile, scratch / "wheel")
        script = "import hil, sys; hil.dedup(sys.argv[1], output='hil-out')"
        try_dedup(scratch / "try-wheel", python_with(scratch / "venv", wheel), "-c", script, SAMPLE)

        licences = folder / "THIRD-PARTY.txt"
        licences.write_text(third_party_licences(metadata["packages"]), encoding="utf-8")
        print(shutil.make_archive(str(out / folder.name), "zip" if IS_WINDOWS else "gztar", scratch, folder.name))
        print(shutil.copy(wheel, out))


if __name__ == "__main__":
    main()
