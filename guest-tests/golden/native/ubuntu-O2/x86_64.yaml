# Written by `stackproof bless` from a run that agreed with truth.
version: 1
release: ELF
facts:
  native.libc.unwind_table: .eh_frame
  native.unwind_table: .eh_frame
confirmed:
  native.libc.unwind_table: none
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
  library:
    call_stubs:
    - main
    - churn
    - library
    - call_stubs
    compare:
    - main
    - churn
    - library
    - sort
    - compare
    read_clock:
    - main
    - churn
    - library
    - read_clock
  shares:
    callee:
    - main
    - churn
    - share_time
    - caller
    - callee
    deep:
    - main
    - churn
    - share_time
    - 31 times dive
    - deep
    in_libc:
    - main
    - churn
    - share_time
    - in_libc
    shallow:
    - main
    - churn
    - share_time
    - shallow
  signals:
    main:
    - main
    - signals
    - realigned
    - large
    - pushes
    - wait_for_alarm
    - on_alarm
    - on_user_signal
    - pushes
    - park
