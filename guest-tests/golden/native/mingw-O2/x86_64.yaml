# Written by `stackproof bless` from a run that agreed with truth.
version: 1
release: PE
facts:
  native.unwind_table: .pdata
confirmed:
  native.unwind_table: stacks
stacks:
  calls:
    count:
    - main
    - churn
    - calls
    - pushes
    - count
    large:
    - main
    - churn
    - calls
    - large
    pushes:
    - main
    - churn
    - calls
    - pushes
    realigned:
    - main
    - churn
    - calls
    - realigned
  chain:
    main:
    - main
    - 3 times descend
    - realigned
    - large
    - pushes
    - park
