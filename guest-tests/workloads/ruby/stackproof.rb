# frozen_string_literal: true

# Parks or churns a thread, and tells the agent what the interpreter itself knows of it.
# It requires nothing, because a guest is often emulated.
module Stackproof
  # From 3.4 a label also names the class, which is no part of a frame's name.
  NESTING = /\A(?:(?:block|block \(\d+ levels\)|rescue|ensure) in )*/.freeze
  REPORTS = ENV.fetch('STACKPROOF_REPORTS').dup.freeze
  TRACED_ROUNDS = 2
  # Under this name a workload clocks the time that belongs to none of its named methods.
  REST = '[rest]'
  # M:N threads share native threads, so none has a clock of its own.
  MN_THREADS = RUBY_DESCRIPTION.include?('+MN')

  # Adds up the processor time of methods, each of which does the same work at every call.
  class Clocks
    def initialize(missed_in_each_call: 0)
      @totals = {}
      @missed_in_each_call = missed_in_each_call
      @reports = File.open(REPORTS, 'a')
    end

    def size
      @totals.size
    end

    def add(name, microseconds)
      microseconds += @missed_in_each_call unless name == REST
      count, total, squares, shortest = @totals[name] || [0, 0, 0, microseconds]
      squares += microseconds * microseconds
      @totals[name] = [count + 1, total + microseconds, squares, [shortest, microseconds].min]
      microseconds
    end

    def publish
      entries = @totals.to_a.map { |name, numbers| "\"#{name}\":[#{numbers.join(',')}]" }
      @reports.syswrite("{\"clocks\":{#{entries.join(',')}}}\n")
    end
  end

  # A count that few other words hold, so that a wrong probe does not find it by chance.
  GC.start(full_mark: false) while GC.count < 5

  class << self
    # Returns a string whose first byte the agent watches: the thread is ready once it is set.
    def ready(threads, places: [], collect: false)
      GC.disable unless collect
      # The shortest time slice, so that threads which spin do not hold up the rest.
      Thread.current.priority = -3
      # Too long to lie inside its object, so the bytes never move.
      flag = String.new(capacity: 4096)
      Thread.current.thread_variable_set(:stackproof_flag, flag)
      address = [flag].pack('p').unpack1('J')
      report(ready: { threads: threads, places: places, flag: address, thread: thread(caller_locations(1)) })
      flag
    end

    # Forks. The copy is traced and gets true; the original waits for it, and runs as it always would.
    def traced_copy?(leaves)
      copy = fork
      return trace(leaves.include?('[gc]')) unless copy

      abort 'the traced run failed' unless Process.wait2(copy).last.success?
      # Ruby starts its timer thread anew after a fork.
      report_service_threads
      false
    end

    def traced?
      instance_variable_defined?(:@tracer)
    end

    # Names the threads that Ruby has started for itself, which never have frames.
    def report_service_threads
      report('service-threads': Dir.children('/proc/self/task').map(&:to_i) - [Process.pid])
    end

    def end_trace(leaves, shares)
      @tracer.disable
      paths = @paths.values
      files = paths.flat_map { |path| path[:frames] }.map { |frame| frame[:file] }.compact.uniq
      sources = files.select { |file| File.file?(file) }
      lines = sources.flat_map { |file| lines(RubyVM::InstructionSequence.compile_file(file), file) }
      report(calls: { paths: paths, leaves: leaves, lines: lines, shares: shares })
      exit!(0)
    end

    def report(message)
      File.write(REPORTS, "#{json(message)}\n", mode: 'a')
    end

    private

    # Only a workload that looks for the collector's label has made sure when it runs.
    def trace(notes_collections)
      @paths = {}
      collections = GC.count
      @tracer = TracePoint.new(:line, :call, :return, :b_call, :c_call) do |event|
        # The frame of a C function is pushed only after this event.
        callee = event.method_id if event.event == :c_call
        note(caller_locations(1), callee, notes_collections && GC.count != collections)
        collections = GC.count
      end
      @tracer.enable
      true
    end

    def note(locations, callee, collected)
      @paths[[locations.join, callee, collected]] ||= begin
        path = frames(locations)
        path << (path.last || {}).merge(function: callee.to_s) if callee
        { frames: path, cut: false, gc: collected }
      end
    end

    # The lines of an instruction sequence, and of all those inside it.
    def lines(iseq, file)
      described = iseq.to_a
      first, _, last, = described[4][:code_location]
      own = ([first, 1].max..last).to_a
      # The instructions that end a clause have no line, and from 3.4 a clause bears its method's name.
      clauses = [described[9], *described[12].map(&:first)] & %i[rescue ensure]
      own << 0 if clauses.any? || padded?(described)
      found = [{ function: iseq.label, file: file, lines: own }]
      iseq.each_child { |child| found.concat(lines(child, file)) }
      found
    end

    # Ruby puts a `nop` with no line where a range of its catch table ends. 2.7 does so in every block.
    def padded?(described)
      ends = described[12].map { |entry| entry[3] }
      described[13].each_cons(2).any? { |label, instruction| ends.include?(label) && instruction == [:nop] }
    end

    def jit?
      %i[YJIT ZJIT MJIT RJIT].any? { |name| RubyVM.const_defined?(name) && RubyVM.const_get(name).enabled? }
    end

    # An M:N thread, like a Ractor's, can move from one native thread to another.
    def moves?(thread)
      MN_THREADS && thread != Thread.main
    end

    def thread(locations)
      thread = Thread.current
      pid, _, tid = File.readlink('/proc/thread-self').split('/').map(&:to_i)
      ractor = Ractor.current.name if defined?(Ractor)
      {
        name: thread.name || ractor || (thread == Thread.main ? 'main' : 'unnamed'),
        pid: pid,
        tid: (tid unless ractor || moves?(thread)),
        identity: thread.to_s[/:0x(\h+)/, 1].hex,
        frames: frames(locations),
        under_jit: jit?,
        probes: { 'ruby.vm.objspace' => GC.count, 'ruby.objspace.gc_count' => GC.count }
      }
    end

    def frames(locations)
      locations.reverse.map do |location|
        name = "#{location.label.to_s.b[NESTING]}#{location.base_label}".dup.force_encoding('UTF-8').scrub
        { function: name, file: location.path&.dup&.force_encoding('UTF-8')&.scrub, line: location.lineno }
      end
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

  report_service_threads

  # The workload ends as if by itself, so that a profiler which was launched with it can write.
  if ENV.key?('STACKPROOF_ENDS')
    trap('TERM') do
      trap('TERM', 'IGNORE')
      exit
    end
  end
end

# Spins for ever. Sampling starts once `threads` threads have called this.
def park(threads: 1, places: [])
  # One line takes the backtrace, sets the flag and spins, and neither of the last two makes a frame.
  Stackproof.ready(threads, places: places) << 49; nil while true # rubocop:disable Lint/LiteralAsCondition
end

# Yields for ever. Samples have to show each of `leaves`, and land in each of `places`.
# A workload that keeps `Clocks` says in `shares` whether they are of 'functions' or of 'threads'.
def churn(leaves:, places: [], shares: nil)
  rounds = Stackproof.traced_copy?(leaves) ? Stackproof::TRACED_ROUNDS : -1
  Stackproof.ready(1, places: places, collect: true) << 49 if rounds.negative?
  yield while (rounds -= 1) != -1
  Stackproof.end_trace(leaves, shares)
end

# Ends a workload that needs what this build does not have.
def unsupported(reason)
  Stackproof.report(unsupported: reason)
  exit
end

# A process has one JIT at most, so a build that turns ZJIT on cannot have YJIT.
def zjit?
  defined?(RubyVM::ZJIT) && RubyVM::ZJIT.enabled?
end

# Runs the same command again in this process, with more flags and more arguments.
def restart(flags, arguments = [])
  _, *words = File.binread('/proc/self/cmdline').split("\0")
  exec(File.readlink('/proc/self/exe'), *flags, *words, *arguments)
end

# This thread's processor time, in microseconds.
def clock
  Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID, :microsecond)
end

# A method that clocks itself misses the start of its first reading and the end of its last.
def cost_of_reading_clock
  Array.new(101) { -clock + clock }.sort[50]
end

# Fits a loop to this machine. The block takes a number of turns, and gives their time by `clock`.
def turns_per_millisecond
  turns = 100
  # A stall of the machine makes one try longer, and never shorter.
  turns *= 4 while (microseconds = Array.new(3) { yield turns }.min) < 1000
  turns * 1000 / microseconds
end
