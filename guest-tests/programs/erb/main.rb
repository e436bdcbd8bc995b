# frozen_string_literal: true

# Renders a page for ever. ERB compiles it each time, so most of the code that runs is short-lived.
require 'erb'

Item = Struct.new(:name, :price)

# What the template can see.
class Catalogue
  include ERB::Util

  TEMPLATE = <<~PAGE
    <ul>
    <% items.sort_by(&:price).each_with_index do |item, index| -%>
      <li class="<%= index.even? ? 'even' : 'odd' %>"><%= h(item.name) %>, <%= money(item.price) %>
    <% end -%>
    </ul>
  PAGE

  def items
    Array.new(20) { |number| Item.new("<thing #{number}>", number * 37 % 100) }
  end

  def money(cents)
    format('%.2f', cents / 100.0)
  end

  def render
    ERB.new(TEMPLATE, trim_mode: '-').result(binding)
  end
end

loop { Catalogue.new.render }
