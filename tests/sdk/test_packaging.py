import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
WITHOUT_EXTRAS = "import postbridge_sdk.client, postbridge_sdk.send_email, postbridge_sdk.testing"


def run(*command, cwd):
    finished = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def from_folder(_scratch):
    return str(ROOT / "sdk")


def from_git(scratch):
    """A repository of today's files, so that the test also holds in a source archive or with uncommitted work."""
    repository = scratch / "repository"
    for folder in ("sdk", "domain"):
        shutil.copytree(ROOT / folder, repository / folder, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", repository)
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "."], ["commit", "--message", "Snapshot"]):
        run(*git, *arguments, cwd=repository)
    return f"git+{repository.as_uri()}#subdirectory=sdk"


@pytest.mark.parametrize("source", [from_folder, from_git])
def test_installed_alone_it_brings_nothing_else(source, tmp_path):
    target = tmp_path / "site"
    # With no index, any dependency would fail the install.
    offline = ["--no-index", "--no-build-isolation", "--disable-pip-version-check"]
    run(sys.executable, "-m", "pip", "install", *offline, "--target", target, source(tmp_path), cwd=tmp_path)

    assert sorted(path.name.split("-")[0] for path in target.iterdir()) == ["postbridge_sdk", "postbridge_sdk"]
    assert (target / "postbridge_sdk/py.typed").exists()
    # -S leaves out every other installed package.
    location = run(sys.executable, "-S", "-c", f"{WITHOUT_EXTRAS}; print(postbridge_sdk.__file__)", cwd=target)
    assert Path(location.strip()).resolve().is_relative_to(target.resolve())


def test_the_contracts_and_the_client_load_no_broker_library(tmp_path):
    listing = f"{WITHOUT_EXTRAS}; import json, sys; print(json.dumps(list(sys.modules)))"

    assert not {"redis", "aio_pika"} & set(json.loads(run(sys.executable, "-c", listing, cwd=tmp_path)))
