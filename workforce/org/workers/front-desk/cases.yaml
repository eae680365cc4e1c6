- request: How long does a refund take?
  delegated-to: billing.refunds
  answer-contains: 5 to 7 business days

- request: How much does express delivery cost?
  delegated-to: shipping.delivery
  answer-contains: $12

- request: What are your opening hours?
  resource-read: opening-hours
  tool-not-called: delegate
  answer-contains: [Monday to Friday, "9:00"]

- request: How do I make a complaint?
  skill-loaded: take-complaint
