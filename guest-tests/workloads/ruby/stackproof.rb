# frozen_string_literal: true

# Parks a thread, and tells the agent what the interpreter itself knows of it.
# It requires nothing, because a guest is often emulated.
module Stackproof
  # From 3.4 a label also names the class, which is no part of a frame's name.
  NESTING = /\A(?:(?:block|block \(\d+ levels\)|rescue|ensure) in )*/.freeze

  # A count that few other words hold, so that a wrong probe does not find it by chance.
  GC.start(full_mark: false) while GC.count < 5

  class << self
    # Returns a string whose first byte the agent watches: the thread is parked once it is set.
    def report(threads)
      GC.disable
      # The shortest time slice, so that threads which spin do not hold up the rest.
      Thread.current.priority = -3
      # Too long to lie inside its object, so the bytes never move.
      flag = String.new(capacity: 4096)
      Thread.current.thread_variable_set(:stackproof_flag, flag)
      report = { threads: threads, flag: [flag].pack('p').unpack1('J'), truth: truth(caller_locations(1)) }
      File.write(ENV.fetch('STACKPROOF_REPORTS'), "#{json(report)}\n", mode: 'a')
      flag
    end

    private

    def truth(locations)
      thread = Thread.current
      {
        name: thread.name || (thread == Thread.main ? 'main' : 'unnamed'),
        tid: File.basename(File.readlink('/proc/thread-self')).to_i,
        identity: thread.to_s[/:0x(\h+)/, 1].hex,
        frames: locations.reverse.map { |location| frame(location) },
        probes: { 'ruby.vm.objspace' => GC.count, 'ruby.objspace.gc_count' => GC.count }
      }
    end

    def frame(location)
      name = "#{location.label.to_s[NESTING]}#{location.base_label}"
      { function: name, file: location.path, line: location.lineno }
    end

    def json(value)
      case value
      when Hash then "{#{value.map { |key, item| "#{json(key.to_s)}:#{json(item)}" }.join(',')}}"
      when Array then "[#{value.map { |item| json(item) }.join(',')}]"
      when String then "\"#{value.gsub(/["\\\x00-\x1f]/) { |char| format('\u%04x', char.ord) }}\""
      when nil then 'null'
      else value.to_s
      end
    end
  end
end

# Spins for ever. Sampling starts once `threads` threads have called this.
def park(threads: 1)
  # One line takes the backtrace, sets the flag and spins, and neither of the last two makes a frame.
  Stackproof.report(threads) << 49; nil while true # rubocop:disable Lint/LiteralAsCondition
end
