#include "core/routing/decision.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/http/path.h"
#include "core/routing/names.h"
#include "core/routing/target.h"

namespace velocity {
namespace {

using Ending = Rule::Ending;

std::string_view query_of(std::string_view target) {
  take_until(target, '?');
  return target;
}

bool depends_on_client(const Rule& rule) { return !rule.from.empty() || !rule.not_from.empty(); }

void add_up(const Rule& rule, Decision& decision) {
  if (!decision.timeout) {
    decision.timeout = rule.timeout;
    decision.timeout_is_from_preset = rule.is_from_preset;
  }
  // Where the client's address picks the script, one URL is several pages.
  const bool picks_by_client = rule.ending != Ending::kNone && depends_on_client(rule);
  decision.cache = decision.cache && rule.cache && !picks_by_client;
  decision.log = decision.log && rule.log;
}

// The status with which a rule that holds keeps a file from a visitor, or 0.
int refusal_by(const Rule& rule, bool is_script) {
  if (rule.ending == Ending::kStatic && is_script) return 403;
  return rule.ending == Ending::kStatus && rule.status >= 400 ? rule.status : 0;
}

// Empty for a route without a file.
std::string_view file_name_of(const Route& found) {
  if (const auto* script = std::get_if<route::Script>(&found)) return script->name;
  const auto* file = std::get_if<route::File>(&found);
  return file != nullptr ? file->path : "";
}

}  // namespace

Decision Decider::decide(const Visit& visit) {
  Decision decision;
  applied_.clear();
  rewritten_path_.clear();
  if (apply_rules(visit, decision)) route_path(visit, decision);
  decision.applied = applied_;
  decision.by_cgi = std::holds_alternative<route::Script>(decision.route) &&
                    std::ranges::any_of(site_.cgi_patterns, [&](const Pattern& pattern) {
                      return pattern.is_found_in(visit.path) ||
                             (!rewritten_path_.empty() && pattern.is_found_in(rewritten_path_));
                    });
  return decision;
}

// The cheapest conditions come first.
tl::expected<bool, route::Status> Decider::holds(const Rule& rule, std::string_view path,
                                                 const Visit& visit) {
  if (rule.secure && *rule.secure != visit.secure) return false;
  const auto outcome = rule.path ? rule.path->search(path) : Pattern::Outcome::kFound;
  if (outcome == Pattern::Outcome::kNotFound) return false;
  if (!rule.from.empty() && !any_contains(rule.from, visit.client)) return false;
  if (any_contains(rule.not_from, visit.client)) return false;
  if (outcome == Pattern::Outcome::kGaveUp) return tl::unexpected{route::Status{500, &*rule.path}};
  if (!rule.missing) return true;

  const FileKind kind = kind_named_by(path, files_);
  if (kind == FileKind::kUnavailable) return tl::unexpected{route::Status{503}};
  return *rule.missing == (kind == FileKind::kMissing);
}

bool Decider::apply_rules(const Visit& visit, Decision& decision) {
  for (const auto& shared : site_.rules) {
    const Rule& rule = *shared;
    const auto held = holds(rule, visit.path, visit);
    if (!held) {
      decision.rule = &rule;
      decision.route = held.error();
      return false;
    }
    if (!*held) continue;
    applied_.push_back(&rule);
    add_up(rule, decision);
    if (rule.ending == Ending::kNone) continue;

    decision.rule = &rule;
    if (rule.ending == Ending::kStop || rule.ending == Ending::kStatic) return true;
    if (rule.ending != Ending::kStatus) return follow_target(rule, visit, decision);
    decision.route = route::Status{rule.status};
    return false;
  }
  return true;
}

bool Decider::follow_target(const Rule& rule, const Visit& visit, Decision& decision) {
  const Pattern::Groups groups = rule.path ? rule.path->groups_in(visit.path) : Pattern::Groups{};
  auto url = expand_target(rule.target, {groups, visit.host, query_of(visit.target)});
  const bool redirects = rule.ending == Ending::kRedirect;
  if (!url || (!redirects && !normalise_path(*url, rewritten_path_))) {
    decision.route = route::Status{400};
    return false;
  }
  url_ = std::move(*url);
  if (!redirects) {
    decision.query = query_of(url_);
  } else if (url_.size() > kLocationBytesMax) {
    decision.route = route::Status{414};
  } else {
    decision.route = route::Redirect{rule.status, url_};
  }
  return !redirects;
}

void Decider::route_path(const Visit& visit, Decision& decision) {
  const bool is_rewritten = !rewritten_path_.empty();
  const std::string_view path = is_rewritten ? rewritten_path_ : visit.path;
  const std::string_view target = is_rewritten ? std::string_view{decision.rule->target} : "";
  const Router router{site_, files_, target};

  const auto found = [&]() -> std::optional<Route> {
    const Ending ending = decision.rule != nullptr ? decision.rule->ending : Ending::kNone;
    if (ending == Ending::kScript) return router.to_script(path);
    if (ending == Ending::kStatic) return router.to_static_file(path, scratch_);
    return router.by_name(path, scratch_);
  }();
  if (!found) {
    const auto controller = router.to_front_controller(path);
    decision.is_fallback = !controller;
    decision.route = controller ? *controller : router.to_fallback();
  } else if (std::holds_alternative<route::AddSlash>(*found)) {
    // The path is normalised and escaped, so it cannot start with "//" or "/\" and name another
    // host. A target holds no control character, so the query is safe as it came.
    scratch_ = encode_path(path) + '/';
    scratch_ += query_suffix(is_rewritten ? url_ : visit.target);
    decision.route = route::Redirect{301, scratch_};
  } else {
    decision.route = *found;
    const std::string_view name = file_name_of(*found);
    // A rewrite that leaves the path as it was has still cut the list short.
    const bool is_judged = name == visit.path && (!is_rewritten || router.is_spelt_out(name));
    if (!name.empty() && name != kIndexScript && !is_judged) refuse_by_name(name, visit, decision);
  }
}

// A PATH_INFO, a directory's index or a rewrite must not be a way round a file's refusal.
void Decider::refuse_by_name(std::string_view name, const Visit& visit, Decision& decision) {
  // A target may name a file that nobody can ask for, but does not open one kept for some visitors.
  const bool is_chosen =
      !rewritten_path_.empty() && Router{site_, files_, decision.rule->target}.is_spelt_out(name);
  const bool is_script = std::holds_alternative<route::Script>(decision.route);
  for (const auto& shared : site_.rules) {
    const Rule& rule = *shared;
    const bool binds = !is_chosen || (rule.path && (rule.secure || depends_on_client(rule)));
    const int refusal = refusal_by(rule, is_script);
    const bool refuses = refusal != 0 && binds;
    const bool exempts =
        rule.ending == Ending::kStop || (rule.ending == Ending::kStatic && !is_script);
    if (!refuses && !exempts) continue;
    const auto held = holds(rule, name, visit);
    if (held && !*held) continue;
    if (held && !refuses) return;
    if (held) {
      applied_.push_back(&rule);
      add_up(rule, decision);
    }
    decision.rule = &rule;
    decision.route = held ? route::Status{refusal} : held.error();
    return;
  }
}

}  // namespace velocity
