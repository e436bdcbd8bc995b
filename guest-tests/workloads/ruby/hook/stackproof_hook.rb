# frozen_string_literal: true

# Gives the truth of an unmodified program, which requires this file as it starts.
# The protocol is described in `src/agent/program/reports.rs`.
module StackproofHook
  FOLDER = __dir__
  # From 3.4 a label also names the class, which is no part of a frame's name.
  NESTING = /\A(?:(?:block|block \(\d+ levels\)|rescue|ensure) in )*/n.freeze
  # The tracer hears nothing of some frames, such as a `rescue` clause or the top of a file. So at a
  # call that is new, it notes this many of the innermost frames.
  FRAMES_NOTED = 4
  NO_CALLER = ['', '', 0].freeze

  class << self
    def install
      # This is one line, so that every sample of a hold has the same stack.
      trap('URG') { stackproof_hold(report_hold) }
      at_exit { wait_at_end }
      trap('TERM') { leave } if ENV.key?('STACKPROOF_ENDS')
      start_tracing if File.exist?("#{FOLDER}/trace")
      report('started')
      wait_at('start-gate')
    end

    private

    # The inner loop calls nothing, so nearly every sample ends in this frame.
    def stackproof_hold(ending) (turns = 20_000; turns -= 1 while turns > 0) while clock < ending end

    # Reports the backtrace that the hold will have, and gives the time at which it ends.
    def report_hold
      hold = ['stackproof_hold', *method(:stackproof_hold).source_location.first(2)]
      frames = caller_locations(1).map { |location| frame(location) }
      tids = Thread.list.map { |thread| thread.native_thread_id if thread.respond_to?(:native_thread_id) }
      report('held', Process.pid, tids.compact.join(','), *hold, *frames.flatten)
      clock + File.readlink("#{FOLDER}/hold-seconds").to_f
    end

    def clock
      Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)
    end

    def start_tracing
      @calls = {}
      seen = {}
      TracePoint.new(:call, :b_call, :class) do
        seen[caller_locations(1, 2).join] ||= note(caller_locations(1, FRAMES_NOTED))
      end.enable
      # The frame of a C function is pushed only after its event.
      TracePoint.new(:c_call) do |event|
        key = "#{caller_locations(1, 1).first}#{event.method_id}"
        seen[key] ||= note(caller_locations(1, FRAMES_NOTED), event.method_id)
      end.enable
      trace_first_lines
    end

    # A file or an `eval` may call nothing at all.
    def trace_first_lines
      first_line = TracePoint.new(:line) do
        first_line.disable
        note(caller_locations(1, FRAMES_NOTED))
      end
      TracePoint.new(:script_compiled) { first_line.enable }.enable
    end

    # `locations` start with the innermost, which is about to call `c_function` if there is one.
    def note(locations, c_function = nil)
      frames = locations.map { |location| frame(location) }
      frames << NO_CALLER if frames.size < FRAMES_NOTED
      frames.unshift([c_function, '']) if c_function
      frames.each_cons(2) do |callee, caller|
        call = caller + callee.first(2)
        @calls[call] ||= report('call', *call)
      end
      true
    end

    def frame(location)
      ["#{location.label.to_s.b[NESTING]}#{location.base_label.to_s.b}", location.path, location.lineno]
    end

    # The agent repeats its signal, which must not cut short a profiler that is writing.
    def leave
      trap('TERM', 'IGNORE')
      exit
    end

    # The program is the leader of its group, and the agent is the guest's init.
    def wait_at_end
      return unless Process.getpgrp == Process.pid && Process.ppid == 1

      report('ended')
      wait_at('end-gate')
    end

    def wait_at(gate)
      sleep 0.02 while File.exist?("#{FOLDER}/#{gate}")
    end

    def report(*fields)
      record = fields.map { |field| field.to_s.b }.join("\x1f")
      File.binwrite("#{FOLDER}/reports", "#{record}\x1e", mode: 'ab')
    end
  end

  install
end
