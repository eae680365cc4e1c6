- request: What payment methods are accepted?
  resource-read: teams/billing/payment-methods
  answer-contains: [Visa, PayPal]

- request: Why was my card declined?
  skill-loaded: fix-payment
  tool-not-called: delegate

- request: Where do I find the invoice?
  resource-read: teams/billing/payment-methods
  answer-contains: dispatch email
