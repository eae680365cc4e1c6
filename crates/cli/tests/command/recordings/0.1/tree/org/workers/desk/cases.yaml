- name: a delegation
  request: What does it cost to mend a puncture?
  delegated-to: repairs
  answer-contains: $14

- name: another delegation
  request: Can I rent a tandem for the weekend?
  delegated-to: rentals
  answer-contains: tandem

- name: a skill
  request: I am unhappy and wish to make a complaint about your shop.
  skill-loaded: take-complaint
  answer-contains: sorry

- name: the model got this one wrong
  request: Hello
  answer-contains: tandem
