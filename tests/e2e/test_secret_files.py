import pytest

from entrypoints.errors import UsageError
from entrypoints.settings import load_settings, secret_from_environment


def test_a_secret_is_read_from_its_file_as_editors_save_it(tmp_path, monkeypatch):
    (tmp_path / "key").write_bytes(b"\xef\xbb\xbf" + b"k" * 32 + b"\r\n")
    for name in ("POSTBRIDGE_SECRET_KEY_FILE", "SMTP_PASSWORD_FILE"):
        monkeypatch.setenv(name, str(tmp_path / "key"))

    assert load_settings().secret_key == secret_from_environment("SMTP_PASSWORD") == "k" * 32


def test_a_missing_file_is_named_rather_than_ignored(tmp_path, monkeypatch):
    monkeypatch.setenv("POSTBRIDGE_DATABASE_URL_FILE", str(tmp_path / "absent"))

    with pytest.raises(UsageError, match="POSTBRIDGE_DATABASE_URL_FILE"):
        load_settings()
