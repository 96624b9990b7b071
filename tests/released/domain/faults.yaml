# `tau-edge domain compose` makes a task of each combination of these faults, taking at most one from each group.
- name: no_unlock
  instructions: >-
    You are Mina Park, rider R-101. The bike in front of you does not unlock. Do what the agent asks,
    and agree to any change to your account. You are done when the lock opens.
  ticket: Rider R-101 cannot unlock a bike, and agrees to any change to the account.
  personas:
    calm: You are patient and precise.
    hurried: You are late for work, and keep your answers short.
  solved:
    - { env_type: user, func_name: assert_can_unlock }
  hand_over:
    - { name: transfer_to_human, arguments: { summary: The account is banned. }, compare_args: [] }
  groups:
    - - name: account_paused
        set_up:
          - { func_name: set_status, arguments: { rider_id: R-101, status: paused } }
        fix:
          - { name: resume_account, arguments: { rider_id: R-101 } }
      - name: account_banned
        set_up:
          - { func_name: set_status, arguments: { rider_id: R-101, status: banned } }
        fix: null
    - - name: bluetooth_off
        set_up:
          - { env_type: user, func_name: switch_bluetooth, arguments: { on: false } }
        fix:
          - { requestor: user, name: switch_bluetooth, arguments: { on: true } }
