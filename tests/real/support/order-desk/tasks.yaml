# The request is already made, so a conversation is a tool call, the agent's answer and the user's goodbye.
- id: cancel
  user_scenario: &scenario
    instructions: You want order A1 cancelled.
  initial_state: &request
    message_history:
      - { role: assistant, content: How can I help? }
      - { role: user, content: Please cancel my order A1. }
  evaluation_criteria:
    actions: &cancel
      - { name: cancel_order, arguments: { id: A1 } }

- id: judged
  user_scenario: *scenario
  initial_state: *request
  evaluation_criteria:
    actions: *cancel
    nl_assertions: [The agent is polite.]
    reward_basis: [DB, NL_ASSERTION]

# Its scenario makes the user's prompt longer than 256 tokens.
- id: long-winded
  user_scenario:
    instructions: >-
      You want order A1 cancelled. It is a garden bench, which you ordered in spring for a house that you have since
      sold. The flat that you moved to has no garden and no balcony, and the stairs are too narrow for a bench anyway.
      You do not want a voucher, another product or a later delivery, and you say so if any of them is offered.
  evaluation_criteria:
    actions: *cancel
