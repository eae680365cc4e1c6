- request: How long does a refund take?
  resource-read: teams/billing/refund-policy
  answer-contains: 5 to 7 business days

- request: Are delivery fees refunded too?
  resource-read: teams/billing/refund-policy
  answer-contains: change of mind

- request: Please cancel order 2318.
  skill-loaded: request-refund
