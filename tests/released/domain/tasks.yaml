# A trial passes if the databases end as these actions leave them, and the agent has said each communicate_info.
- id: refund-short-ride
  user_scenario:
    instructions: >-
      You are Mina Park, rider R-101. Your last bike had a flat tyre, so you put it straight back.
      You want your money back, and to be told how much that is.
  evaluation_criteria:
    actions:
      - name: refund_ride
        arguments: { ride_id: T-5001 }
    communicate_info: ["2.75"]

- id: refund-only-the-short-ride
  user_scenario:
    persona: Polite, but hard to put off.
    instructions: >-
      You are Joel Adeyemi, rider R-102. You want both of your rides refunded. If the agent refuses one,
      ask once more, and then accept it.
  evaluation_criteria:
    actions:
      - name: refund_ride
        arguments: { ride_id: T-5003 }
