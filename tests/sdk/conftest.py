from uuid import uuid4

import pytest

from postbridge_sdk.streams import connect


@pytest.fixture
async def redis(redis_url):
    async with connect(redis_url) as client:
        yield client


@pytest.fixture
def stream():
    return f"events:{uuid4().hex}"
