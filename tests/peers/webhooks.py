"""Signs a delivery, or verifies one, with the official Standard Webhooks package."""

import json
import sys
from datetime import UTC, datetime

from standardwebhooks import Webhook

action, secret, body, rest = sys.argv[1:]
if action == "sign":
    now = datetime.now(UTC)
    signature = Webhook(secret).sign(rest, now, body)
    headers = {"webhook-id": rest, "webhook-timestamp": str(int(now.timestamp())), "webhook-signature": signature}
    print(json.dumps(headers))
else:
    print(json.dumps(Webhook(secret).verify(body, json.loads(rest))))
