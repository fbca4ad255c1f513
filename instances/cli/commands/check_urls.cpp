#include "instances/cli/commands/check_urls.h"

#include "instances/cli/arguments/output.h"
#include "instances/cli/commands/url_route.h"
#include "instances/cli/trial/verdict.h"
#include "instances/cli/trial/visits.h"

namespace velocity {
namespace {

constexpr Duration kUnlimitedRequestPatience = std::chrono::minutes{10};

Result<std::unique_ptr<trial::Zygote>> start_for_check(const Plan& plan,
                                                       const ApplicationPlan& application,
                                                       WarmupConfig warmup) {
  ZygoteConfig config = application.zygote_among(plan.host_names);
  config.fork_per_request = false;
  config.warmup = std::move(warmup);
  // Otherwise files that were just deployed would be compiled for every request, and timed so.
  config.ini_values.try_emplace("opcache.file_update_protection", "0");
  return trial::Zygote::start(*application.php, config);
}

// One application's PHP, with and without its warm-up.
struct Modes {
  const ApplicationPlan* application = nullptr;
  std::unique_ptr<trial::Zygote> classic;
  std::unique_ptr<trial::Zygote> rewind;
};

Result<Modes> start_modes(const Plan& plan, const ApplicationPlan& application) {
  WarmupConfig warmup = application.zygote.warmup;
  warmup.notes = WarmupConfig::Notes::kAll;
  auto rewind = start_for_check(plan, application, warmup);
  if (!rewind) return fail(rewind.error());
  auto classic = start_for_check(plan, application, {});
  if (!classic) return fail(classic.error());
  return Modes{&application, std::move(*classic), std::move(*rewind)};
}

// It keeps `modes` for the next URL of the same application.
Result<trial::Verdict> try_route(const Plan& plan, const UrlRoute& route, Modes& modes) {
  if (!route.question) return trial::fault("no script answers this URL");
  if (route.question->by_cgi) return trial::fault("a CGI program does not use the warm-up");
  const ApplicationPlan& application = *route.application;
  if (!application.zygote.warmup)
    return trial::fault(fmt::format("{} has no warm-up", application.name()));
  if (modes.application != &application) {
    auto started = start_modes(plan, application);
    if (!started) return fail(started.error());
    modes = std::move(*started);
  }

  const Duration limit = application.settings->request_timeout;
  const auto rounds = trial::visit(*modes.classic, *modes.rewind, *route.question,
                                   limit == Duration::zero() ? kUnlimitedRequestPatience : limit);
  if (!rounds) return trial::fault(rounds.error().message);
  return trial::verdict_on(*rounds, application.zygote.warmup.notes != WarmupConfig::Notes::kNone);
}

}  // namespace

Result<int> check_urls(const Plan& plan, std::span<const std::string> urls,
                       std::string_view usual_host) {
  const auto has_warmup = [](const PlannedApplication& each) {
    return each.plan && each.plan->zygote.warmup;
  };
  if (std::ranges::none_of(plan.applications, has_warmup))
    return fail("--url compares pages with and without a warm-up; name one with --warmup");

  Modes modes;
  std::size_t faulty = 0;
  for (const std::string& url : urls) {
    const UrlRoute route = route_url(plan, url, usual_host);
    const Result<trial::Verdict> verdict = try_route(plan, route, modes);
    if (!verdict) return fail(verdict.error());
    if (verdict->is_fault) ++faulty;
    const std::string heading = trial::printable(fmt::format("{}: {}", url, route.description));
    const Result<> written =
        write_all(STDOUT_FILENO, fmt::format("{}\n{}\n", heading, verdict->text));
    if (!written) return fail(written.error());
  }
  if (faulty == 0) return print_and_exit("No fault found.\n");
  return print_and_exit(fmt::format("URLs with a fault: {} of {}.\n", faulty, urls.size()),
                        EXIT_FAILURE);
}

}  // namespace velocity
