"""Send a mail and wait for its result: RABBITMQ_URL=amqp://... python send_email.py"""

import os
import sys

from postbridge_sdk.rabbitmq import EmailClient
from postbridge_sdk.send_email import SendEmailRequest

request = SendEmailRequest(
    # Your outbox row's id. The same id again gives the same result, and no second mail.
    message_id="python-example-1",
    correlation_id="order-1041",
    service_name="TestService",
    template_key="TestEmail",
    language_code="en",
    recipient_email="ada@example.com",
    recipient_name="Ada",
    variables={"Message": "Hello from Python"},
)

with EmailClient(os.environ["RABBITMQ_URL"]) as client:
    result = client.send(request)

print(result.status)
if not result.success:
    sys.exit(result.error_message or result.status)
