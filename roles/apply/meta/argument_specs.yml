---
argument_specs:
  main:
    short_description: Carry out an operation under the locks
    description: Carry out an operation under the locks, for the other roles.
    options:
      apply_operation:
        description: The operation.
        type: str
        required: true
        choices: [repair, renew_certs, rotate_ca, rollback]
