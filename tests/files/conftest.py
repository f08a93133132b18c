import pytest

from priormerge.files.reading import load


@pytest.fixture
def loaded(tmp_path):
    """Save text or bytes as a file, and load it."""

    def save_and_load(content, *arguments, **options):
        path = tmp_path / "data"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load(path, *arguments, **options)

    return save_and_load
