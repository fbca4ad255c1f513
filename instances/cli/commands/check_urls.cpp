#include "instances/cli/commands/check_urls.h"

#include "instances/cli/arguments/output.h"
#include "instances/cli/commands/url_route.h"
#include "instances/cli/trial/verdict.h"
#include "instances/cli/trial/visits.h"

namespace velocity {
namespace {

constexpr Duration kUnlimitedRequestPatience = std::chrono::minutes{10};

Result<std::unique_ptr<trial::Zygote>> start_for_check(ZygoteConfig config, WarmupConfig warmup) {
  config.fork_per_request = false;
  config.warmup = std::move(warmup);
  // Otherwise files that were just deployed would be compiled for every request, and timed so.
  config.ini_values.try_emplace("opcache.file_update_protection", "0");
  return trial::Zygote::start(config);
}

trial::Verdict try_route(const Plan& plan, const UrlRoute& route, trial::Zygote& classic,
                         trial::Zygote& rewind) {
  if (!route.question) return trial::fault("no script answers this URL");
  if (route.question->by_cgi) return trial::fault("a CGI program does not use the warm-up");
  const Duration limit = plan.instance.settings.request_timeout;
  const auto rounds = trial::visit(classic, rewind, *route.question,
                                   limit == Duration::zero() ? kUnlimitedRequestPatience : limit);
  if (!rounds) return trial::fault(rounds.error().message);
  return trial::verdict_on(*rounds, plan.zygote.warmup.notes != WarmupConfig::Notes::kNone);
}

}  // namespace

Result<int> check_urls(const Plan& plan, std::span<const std::string> urls) {
  WarmupConfig warmup = plan.zygote.warmup;
  if (!warmup)
    return fail("--url compares pages with and without a warm-up; name one with --warmup");
  warmup.notes = WarmupConfig::Notes::kAll;
  const auto rewind = start_for_check(plan.zygote, warmup);
  if (!rewind) return fail(rewind.error());
  const auto classic = start_for_check(plan.zygote, {});
  if (!classic) return fail(classic.error());

  std::size_t faulty = 0;
  for (const std::string& url : urls) {
    const UrlRoute route = route_url(plan.instance, url);
    const trial::Verdict verdict = try_route(plan, route, **classic, **rewind);
    if (verdict.is_fault) ++faulty;
    const std::string heading = trial::printable(fmt::format("{}: {}", url, route.description));
    const Result<> written =
        write_all(STDOUT_FILENO, fmt::format("{}\n{}\n", heading, verdict.text));
    if (!written) return fail(written.error());
  }
  if (faulty == 0) return print_and_exit("No fault found.\n");
  return print_and_exit(fmt::format("URLs with a fault: {} of {}.\n", faulty, urls.size()),
                        EXIT_FAILURE);
}

}  // namespace velocity
