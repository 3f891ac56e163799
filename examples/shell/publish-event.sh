#!/bin/sh
# Tell a user that they were let into a group: REDIS_URL=redis://... sh publish-event.sh
# With a field per key, only `data` has to be JSON.
set -eu

redis-cli -e -u "$REDIS_URL" XADD thejob:notify.events MAXLEN '~' 10000 '*' \
    type group.membership_approved \
    id "shell-$$" \
    occurredAt "$(date -u +%Y-%m-%dT%H:%M:%SZ)" \
    recipientUserId u-42 \
    idempotencyKey group.membership_approved:g-5:u-42:r-901 \
    data '{"groupName": "Night Owls", "groupUrl": "https://jobs.example.com/groups/g-5"}'
