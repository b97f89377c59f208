import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

REPOSITORY = Path(__file__).resolve().parents[2]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def repository():
    return REPOSITORY


@pytest.fixture
def customers():
    return REPOSITORY / "rules/customers"


@pytest.fixture
def command():
    """Runs the `hil` that the wheel installed."""

    def run(*arguments, status=0):
        ran = subprocess.run(
            [Path(sys.executable).with_name("hil"), *arguments], capture_output=True, text=True, check=False
        )
        assert ran.returncode == status, ran.stderr
        return ran

    return run


@pytest.fixture
def people():
    return pd.DataFrame(
        {
            "id": [1, 2, 3],
            "name": ["Ada Quill", "Ben Ostrow", "Ada Quil"],
            "email": ["ada@example.org", "ben@example.com", "ada@example.org"],
        }
    )


@pytest.fixture
def rules():
    return """
        load people from 'people.csv' key id;
        create link Same from people a, people b block by email match using mail: a.email = b.email;
        create entity Person from Same;
        insert into Golden select entity_id, resolve(name, longest) fuse from Person fuse by (entity_id);
    """
