-- Ends wrk's output with one line of JSON. Given a file as its argument, it also checks that each
-- response is a 2xx with that body, which slows wrk too much for a timed round. Where the file
-- says <token>, each response must have something that no other had.

local threads = {}
wrong = 0

function setup(thread)
  table.insert(threads, thread)
end

function init(arguments)
  if not arguments[1] then return end
  local expected = assert(io.open(arguments[1], "rb")):read("*a")
  local before, after = expected:match("^(.*)<token>(.*)$")
  local seen = {}
  local function is_right(body)
    if not before then return body == expected end
    local token = body:sub(#before + 1, -#after - 1)
    local is_new = not seen[token]
    seen[token] = true
    return is_new and body == before .. token .. after
  end
  response = function(status, _, body)
    if status < 200 or status > 299 or not is_right(body) then wrong = wrong + 1 end
  end
end

function done(summary, latency)
  local errors, checked_wrong = summary.errors, 0
  for _, thread in ipairs(threads) do checked_wrong = checked_wrong + thread:get("wrong") end
  print(string.format(
    '{"requests": %d, "duration_us": %d, "p50_us": %d, "p99_us": %d, "failures": %d}',
    summary.requests, summary.duration, latency:percentile(50), latency:percentile(99),
    errors.connect + errors.read + errors.write + errors.timeout +
      math.max(errors.status, checked_wrong)))
end
