- request: How many days do I have to return an item?
  resource-read: teams/shipping/workers/returns/return-rules
  answer-contains: 30 days

- request: The mug arrived broken, can I get a replacement?
  skill-loaded: arrange-return

- request: How long will the refund take?
  delegated-to: billing.refunds
