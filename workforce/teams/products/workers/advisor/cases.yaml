- request: Do you have any caffeine-free tea?
  resource-read: teams/products/catalog
  answer-contains: Rooibos

- request: How should I brew green tea?
  resource-read: teams/products/brewing
  answer-contains: 2 minutes

- request: Can you recommend a gift for a beginner?
  skill-loaded: recommend-tea
