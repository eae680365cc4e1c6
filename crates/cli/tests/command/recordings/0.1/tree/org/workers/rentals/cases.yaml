- request: Do you have helmets?
  answer-contains: "yes"

- request: Do you have baskets?
  answer-contains: "no"
