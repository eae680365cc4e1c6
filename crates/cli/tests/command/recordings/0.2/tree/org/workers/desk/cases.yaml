- request: clerk 7
  delegated-to: clerk
  answer-contains: paid 7
- request: scribe a letter
  answer-contains: scribe did a letter
  then:
    - {request: scribe another, answer-contains: scribe did another}
