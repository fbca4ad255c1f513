#include "instances/server/report/application_metrics.h"

namespace velocity {
namespace {

struct ShownApplication {
  std::string labels;
  ApplicationFacts facts;
  const ApplicationFigures& figures;
};

using ShownApplications = std::vector<const ShownApplication*>;

// A family with one sample for each.
void expose_each(Exposition& out, const ShownApplications& shown, std::string_view name,
                 std::string_view help, auto figure) {
  out.family(name.ends_with("_total") ? "counter" : "gauge", name, help);
  for (const ShownApplication* each : shown) out.sample(each->labels, figure(*each));
}

void expose_states(Exposition& out, const ShownApplications& shown) {
  out.family("gauge", "application_info", "The application's user, its PHP and its mode.");
  for (const ShownApplication* each : shown) {
    const ApplicationFacts& facts = each->facts;
    out.sample(fmt::format("{},{},{},{}", each->labels, label("user", facts.user),
                           label("php_version", facts.php_version), label("mode", facts.mode)),
               1);
  }
  expose_each(out, shown, "application_awake", "1 while its PHP runs.", [](const auto& each) {
    return each.facts.state == ApplicationState::kAwake ? 1 : 0;
  });
  expose_each(
      out, shown, "application_failing", "1 while it cannot start, and answers 503.",
      [](const auto& each) { return each.facts.state == ApplicationState::kFailing ? 1 : 0; });
  expose_each(out, shown, "application_error", "1 if its last deploy or start of PHP failed.",
              [](const auto& each) { return each.facts.last_error.empty() ? 0 : 1; });
  expose_each(out, shown, "application_generation", "Its generation of workers.",
              [](const auto& each) { return each.facts.generation; });
  expose_each(out, shown, "application_deploys_total", "Releases that replaced an earlier one.",
              [](const auto& each) { return each.facts.deploys; });
}

void expose_traffic(Exposition& out, const ShownApplications& shown) {
  out.family("counter", "application_requests_total", "Requests that have ended, by status class.");
  for (const ShownApplication* each : shown) {
    for (std::size_t i = 0; i < kStatusClasses; ++i) {
      const std::uint64_t count = each->figures.responses[i];
      if (count > 0) out.sample(fmt::format(R"({},class="{}xx")", each->labels, i + 1), count);
    }
  }
  out.family("summary", "application_request_duration_seconds",
             "From a request's first byte until its whole response is ready to send.");
  for (const ShownApplication* each : shown) {
    out.sample(each->labels, in_seconds(Duration{each->figures.latency_sum_ns}), "_sum");
    out.sample(each->labels, each->figures.requests(), "_count");
  }
  expose_each(out, shown, "application_worker_replacements_total", "Workers that were replaced.",
              [](const auto& each) { return each.figures.replacements; });
}

void expose_caches(Exposition& out, const ShownApplications& shown) {
  out.family("counter", "application_cache_requests_total",
             "Cache hits, stale or not, and misses.");
  for (const ShownApplication* each : shown) {
    out.sample(each->labels + R"(,result="hit")", each->figures.cache_hits);
    out.sample(each->labels + R"(,result="miss")", each->figures.cache_misses);
  }
  expose_each(out, shown, "application_cache_pages", "Pages in its caches in all instances.",
              [](const auto& each) { return each.figures.cache_pages; });
}

void expose_pools(Exposition& out, const ShownApplications& shown, unsigned instances) {
  out.family("gauge", "application_workers", "Workers by state.");
  for (const ShownApplication* each : shown) {
    out.sample(each->labels + R"(,state="busy")", each->figures.busy_workers);
    out.sample(each->labels + R"(,state="idle")", each->figures.idle_workers);
    out.sample(each->labels + R"(,state="starting")", each->figures.starting_workers);
    out.sample(each->labels + R"(,state="draining")", each->figures.draining_workers);
  }
  expose_each(out, shown, "application_pool_size", "How many workers it may have in all instances.",
              [=](const auto& each) { return each.facts.pool_size * instances; });
  expose_each(out, shown, "application_queue_depth", "Requests that wait for one of its workers.",
              [](const auto& each) { return each.figures.pending_requests; });

  out.family("gauge", "application_workers_pss_bytes", "Proportional set size of its workers.");
  for (const ShownApplication* each : shown) {
    const std::uint64_t pss_kb = each->figures.workers_pss_kb;
    if (pss_kb > 0) out.sample(each->labels, pss_kb * kKiB);  // Otherwise it is not measured.
  }
}

}  // namespace

void expose_applications(Exposition& out, const Scoreboard& scoreboard, const EdgeConfig& config) {
  const ApplicationBoard& board = scoreboard.applications();
  out.family("gauge", "applications", "Applications by state.");
  for (std::size_t state = 0; const std::size_t count : count_states(board)) {
    out.sample(label("state", kApplicationStateNames[state++]), count);
  }

  const std::vector<ApplicationFigures> figures = scoreboard.application_figures();
  std::deque<ShownApplication> copies;
  ShownApplications all;
  ShownApplications caching;
  ShownApplications running;
  for (std::size_t i = 0; i < board.size(); ++i) {
    ApplicationFacts facts = board.facts(i);
    const bool runs = facts.state != ApplicationState::kAsleep || figures[i].draining_workers > 0;
    if (!runs && facts.generation == 0 && facts.last_error.empty() && figures[i].requests() == 0) {
      continue;
    }
    copies.push_back({label("application", facts.name), std::move(facts), figures[i]});
    all.push_back(&copies.back());
    if (runs) running.push_back(all.back());
    if (config.applications.at(i).cache.cache_enabled) caching.push_back(all.back());
  }

  expose_states(out, all);
  expose_traffic(out, all);
  if (!caching.empty()) expose_caches(out, caching);
  expose_pools(out, running, scoreboard.instances());
}

}  // namespace velocity
