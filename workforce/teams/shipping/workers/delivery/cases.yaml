- request: How much does express delivery cost?
  resource-read: teams/shipping/delivery-options
  answer-contains: $12

- request: Which countries do you ship to?
  resource-read: teams/shipping/delivery-options
  answer-contains: [United States, Canada]

- request: My parcel still hasn't arrived.
  skill-loaded: trace-parcel
