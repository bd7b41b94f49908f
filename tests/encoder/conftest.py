import pytest

from tests.encoder.corpus import made_up_posts
from tests.encoder.tiny import write_random_encoder


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """Its heads are wide enough for the compiled attention."""
    return write_random_encoder(tmp_path_factory.mktemp("tiny"), dim=64)


@pytest.fixture(scope="session")
def posts_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("posts") / "posts.parquet"
    made_up_posts().to_parquet(path)
    return path
