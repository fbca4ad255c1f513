-- Ends wrk's output with one line of JSON. Given a file as its argument, it also checks that each
-- response is a 2xx with that body, which slows wrk too much for a timed round.

local threads = {}
wrong = 0

function setup(thread)
  table.insert(threads, thread)
end

function init(arguments)
  if not arguments[1] then return end
  local expected = assert(io.open(arguments[1], "rb")):read("*a")
  response = function(status, _, body)
    if status < 200 or status > 299 or body ~= expected then wrong = wrong + 1 end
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
