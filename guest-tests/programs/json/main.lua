-- Encodes and decodes JSON with dkjson, under the JIT.

local json = require "dkjson"

local orders = {}
for number = 1, 200 do
  orders[number] = { name = ("order \"%d\""):format(number), total = number * 7 % 31 / 4, items = { number, "é", true } }
end
for _ = 1, 100 do
  assert(#json.decode(json.encode(orders, { indent = true })) == #orders)
end
