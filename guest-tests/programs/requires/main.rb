# frozen_string_literal: true

# Requires much of Ruby's library. The top of a file runs once, and its code is freed soon after.
%w[
  date delegate erb fileutils find forwardable ipaddr json net/http open-uri open3 optparse pp
  resolv rubygems/package securerandom shellwords tempfile time timeout tmpdir uri weakref yaml
].each { |library| require library }
