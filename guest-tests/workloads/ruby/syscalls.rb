# frozen_string_literal: true

# Processor time in the kernel and in the vDSO, where the interpreter's registers are gone.

require_relative 'stackproof'

ZEROS = File.open('/dev/zero')
BUFFER = String.new

def read_zeros
  ZEROS.sysread(1 << 16, BUFFER)
end

def read_clock
  count = 0
  Process.clock_gettime(Process::CLOCK_MONOTONIC) while (count += 1) < 40
end

# musl 1.2.5 needs a SysV hash table to call the vDSO, and that of newer arm64 kernels has none.
places = File.read('/proc/self/maps').include?('ld-musl-aarch64') ? %w[kernel] : %w[kernel vdso]
churn(leaves: %w[read_zeros read_clock], places: places) do
  read_zeros
  read_clock
end
