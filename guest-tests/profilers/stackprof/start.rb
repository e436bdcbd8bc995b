# frozen_string_literal: true

# Starts stackprof with the interpreter, and writes its samples as collapsed stacks at the end.
module StackprofStart
  GEMS = "#{__dir__}/../packages/usr/lib/*/rubygems-integration/*"

  class << self
    def start(path)
      $LOAD_PATH.concat(Dir["#{GEMS}/{gems/stackprof-*/lib,extensions/*/*/stackprof-*}"])
      require 'stackprof'
      pid = Process.pid
      # A forked child has a copy of the profiler.
      at_exit { write(path) if Process.pid == pid }
      interval = Integer(ENV.fetch('PROFILE_MICROSECONDS'))
      StackProf.start(mode: :wall, interval: interval, raw: true, ignore_gc: true)
    end

    private

    # `raw` holds each stack's depth, its frames and its count. `raw_lines` has lines for the frames.
    def write(path)
      StackProf.stop
      frames, raw, raw_lines = StackProf.results.values_at(:frames, :raw, :raw_lines)
      File.open(path, 'w') do |output|
        until raw.nil? || raw.empty?
          _, *ids, count = raw.shift(raw.first + 2)
          _, *lines, _ = raw_lines.shift(ids.size + 2)
          stack = ids.zip(lines).map { |id, line| frame(frames.fetch(id), line) }
          output.puts "#{stack.join(';')} #{count}"
        end
      end
    end

    def frame(described, line)
      name, file = described.values_at(:name, :file).map { |text| text.to_s.b }
      file.empty? || file == '<cfunc>' ? name : "#{name} (#{file}:#{line})"
    end
  end

  # A child is not profiled. A process that replaces its program keeps its id, and still is.
  ENV['PROFILE_PID'] ||= Process.pid.to_s
  start(ENV.fetch('PROFILE_OUTPUT')) if ENV['PROFILE_PID'] == Process.pid.to_s
end
