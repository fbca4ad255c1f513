#include "instances/shared/report/application.h"

#include <fmt/core.h>

#include <iterator>

#include "instances/shared/report/json_text.h"

namespace velocity {

void append_application_json(std::string& out, const ApplicationFacts& facts,
                             const ApplicationFigures& figures) {
  const auto end = std::back_inserter(out);
  fmt::format_to(end, R"({{"name":{},"state":"{}","root":{},"user":{},"phpVersion":{},)",
                 json_string(facts.name), facts.state_name(), json_string_or_null(facts.root),
                 json_string_or_null(facts.user), json_string_or_null(facts.php_version));
  fmt::format_to(end, R"("mode":{},"poolMode":{},"generation":{},"deploys":{},"lastError":{},)",
                 json_string_or_null(facts.mode), json_string_or_null(facts.pool_mode),
                 facts.generation, facts.deploys, json_string_or_null(facts.last_error));
  fmt::format_to(end, R"("poolSize":{},"pending":{},"replacements":{},)", facts.pool_size,
                 figures.pending_requests, figures.replacements);
  fmt::format_to(end, R"("workers":{{"busy":{},"idle":{},"starting":{},"draining":{}}},)",
                 figures.busy_workers, figures.idle_workers, figures.starting_workers,
                 figures.draining_workers);

  const auto& responses = figures.responses;
  fmt::format_to(end, R"("requests":{},"latencySumMs":{},)", figures.requests(),
                 static_cast<double>(figures.latency_sum_ns) / 1e6);
  fmt::format_to(end, R"("responses":{{"1xx":{},"2xx":{},"3xx":{},"4xx":{},"5xx":{}}},)",
                 responses[0], responses[1], responses[2], responses[3], responses[4]);
  fmt::format_to(end, R"("cache":{{"hits":{},"misses":{},"pages":{}}},)", figures.cache_hits,
                 figures.cache_misses, figures.cache_pages);
  fmt::format_to(end, R"("push":{{"subscribers":{},"published":{},"delivered":{},"drops":{}}},)",
                 figures.subscribers, figures.push_published, figures.push_delivered,
                 figures.push_drops);
  fmt::format_to(end, R"("memory":{{"pssKb":{},"privateKb":{}}}}})", figures.workers_pss_kb,
                 figures.workers_private_kb);
}

}  // namespace velocity
