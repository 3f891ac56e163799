"""Tell a group's owner that someone wants to join: REDIS_URL=redis://... python publish_event.py"""

import os

from postbridge_sdk.client import NotificationClient
from postbridge_sdk.producer import Producer

with Producer(os.environ["REDIS_URL"]) as producer:
    entry_id = NotificationClient(producer).join_requested(
        to_owner_id="u-42",
        group_id="g-3",
        requester_id="u-7",
        request_id="r-900",
        group_name="Welders of Leeds",
        requester_name="Grace Hopper",
        requests_url="https://jobs.example.com/groups/g-3/requests",
    )

print(entry_id)
