# frozen_string_literal: true

# C that calls back into Ruby: a comparison, a substitution, a default, and methods made at run time.

require_relative 'stackproof'

class Lazy
  include Comparable

  def initialize
    self < self # rubocop:disable Lint/BinaryOperatorWithIdenticalOperands
  end

  def <=>(_other)
    'key'.gsub(/./) { |letter| public_send(:look_up, letter) }
  end

  define_method(:look_up) do |letter|
    Hash.new { |_, key| missing(key) }[letter]
  end

  def method_missing(*)
    読む_by_a_name_too_long_to_lie_inside_its_string
  end

  def 読む_by_a_name_too_long_to_lie_inside_its_string
    park
  end
end

Lazy.new
