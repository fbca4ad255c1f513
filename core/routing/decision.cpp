#include "core/routing/decision.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/htaccess/engine/resolver.h"
#include "core/http/path.h"
#include "core/http/syntax.h"
#include "core/push/limits.h"
#include "core/routing/conditions.h"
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

bool depends_on_request(const Rule& rule) {
  return !rule.methods.empty() || !rule.not_methods.empty() || !rule.values.empty();
}

bool is_on_field(const ValueCondition& condition) {
  return condition.source != ValueCondition::Source::kQuery;
}

bool controls_access(const Rule& rule) { return rule.auth || rule.limit; }

bool is_refusal(const Rule& rule) { return rule.ending == Ending::kStatus && rule.status >= 400; }

// The status with which a rule that holds keeps a file from a visitor, or 0.
int refusal_by(const Rule& rule, bool is_script) {
  if (rule.ending == Ending::kStatic && is_script) return 403;
  return is_refusal(rule) ? rule.status : 0;
}

}  // namespace

std::string_view file_name_of(const Route& found) {
  if (const auto* script = std::get_if<route::Script>(&found)) return script->name;
  const auto* file = std::get_if<route::File>(&found);
  return file != nullptr ? file->path : "";
}

Decision Decider::decide(const Visit& visit) {
  Decision decision;
  applied_.clear();
  vary_.clear();
  rewritten_path_.clear();
  htaccess_path_.clear();
  if (const std::optional<PushFace> face = site_.push.face_at(visit.path)) {
    route_to_hub(*face, visit, decision);
  } else if (apply_rules(visit, decision)) {
    route_path(visit, decision);
    find_error_document(visit, decision);
  }
  if (htaccess_ != nullptr && !htaccess_->has_met_files()) decision.htaccess = nullptr;
  decision.applied = applied_;
  decision.vary = vary_;
  decision.by_cgi = std::holds_alternative<route::Script>(decision.route) &&
                    std::ranges::any_of(site_.cgi_patterns, [&](const Pattern& pattern) {
                      return pattern.is_found_in(visit.path) ||
                             (!rewritten_path_.empty() && pattern.is_found_in(rewritten_path_)) ||
                             (!htaccess_path_.empty() && pattern.is_found_in(htaccess_path_));
                    });
  return decision;
}

// The cheapest conditions come first.
tl::expected<bool, route::Status> Decider::holds(const Rule& rule, std::string_view path,
                                                 const Visit& visit) {
  if (rule.secure && *rule.secure != visit.secure) return false;
  if (!rule.methods.empty() && !lists_method(rule.methods, visit.method)) return false;
  if (!rule.not_methods.empty() && lists_method(rule.not_methods, visit.method)) return false;
  const auto outcome = rule.path ? rule.path->search(path) : Pattern::Outcome::kFound;
  if (outcome == Pattern::Outcome::kNotFound) return false;
  if (!rule.from.empty() && !any_contains(rule.from, visit.client)) return false;
  if (any_contains(rule.not_from, visit.client)) return false;
  if (outcome == Pattern::Outcome::kGaveUp) return tl::unexpected{route::Status{500, &*rule.path}};
  if (!rule.values.empty()) {
    if (const auto held = values_hold(rule, visit); !held || !*held) return held;
  }
  if (!rule.missing) return true;

  const FileKind kind = kind_named_by(path, files_);
  if (kind == FileKind::kUnavailable) return tl::unexpected{route::Status{503}};
  return *rule.missing == (kind == FileKind::kMissing);
}

tl::expected<bool, route::Status> Decider::values_hold(const Rule& rule, const Visit& visit) {
  // Nobody can tell which of several values a script will take, so doubt counts against the
  // visitor.
  const bool restricts =
      is_refusal(rule) || controls_access(rule) || (rule.ending == Ending::kNone && !rule.cache);
  bool all_hold = true;
  for (const ValueCondition& condition : rule.values) {
    const Match found = match(condition, visit.fields, query_of(visit.target));
    if (found == Match::kGaveUp && condition.value)
      return tl::unexpected{route::Status{500, &*condition.value}};
    all_hold = all_hold && (found == Match::kYes || (found == Match::kMixed && restricts));
  }

  // A cache in front must keep the variants apart, but need not split all pages to refuse a robot.
  const bool picks_answer =
      (rule.ending != Ending::kNone && !is_refusal(rule)) || !rule.headers.empty();
  if (!picks_answer && !(all_hold && is_refusal(rule))) return all_hold;
  for (const ValueCondition& condition : rule.values) {
    if (!is_on_field(condition)) continue;
    const bool is_cookie = condition.source == ValueCondition::Source::kCookie;
    const std::string_view name = is_cookie ? "Cookie" : std::string_view{condition.name};
    if (!contains_ignoring_case(vary_, name)) vary_.push_back(name);
  }
  return all_hold;
}

void Decider::apply(const Rule& rule, Decision& decision) {
  applied_.push_back(&rule);
  if (!decision.timeout) {
    decision.timeout = rule.timeout;
    decision.timeout_is_from_preset = rule.is_from_preset;
  }
  // Where who asks picks the script, one URL is several pages.
  const bool picks_by_visitor =
      rule.ending != Ending::kNone &&
      (depends_on_client(rule) || std::ranges::any_of(rule.values, is_on_field));
  decision.cache = decision.cache && rule.cache && !picks_by_visitor;
  decision.log = decision.log && rule.log;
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
    apply(rule, decision);
    if (rule.ending == Ending::kNone) continue;

    decision.rule = &rule;
    if (rule.ending == Ending::kStop || rule.ending == Ending::kStatic || rule.upstream)
      return true;
    if (rule.ending != Ending::kStatus) return follow_target(rule, visit, decision);
    decision.route = route::Status{rule.status};
    return false;
  }
  return true;
}

// The operator's rules may guard the hub or redirect from it. Those that send a site's paths to its
// files and scripts were not written with the hub in mind, and neither were a preset's.
void Decider::route_to_hub(PushFace face, const Visit& visit, Decision& decision) {
  decision.route = route::Push{face};
  if (visit.body_bytes > push::kRequestBytesMax) decision.route = route::Status{413};
  for (const auto& shared : site_.rules) {
    const Rule& rule = *shared;
    if (rule.is_from_preset || rule.missing) continue;
    const auto held = holds(rule, visit.path, visit);
    if (held && !*held) continue;
    if (held) apply(rule, decision);
    if (!held || rule.ending == Ending::kStatus) {
      decision.route = held ? route::Status{rule.status} : held.error();
    } else if (rule.ending == Ending::kRedirect) {
      follow_target(rule, visit, decision);
    } else if (rule.ending != Ending::kStop) {
      continue;
    }
    decision.rule = &rule;
    return;
  }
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
  if (decision.rule != nullptr && decision.rule->upstream)
    return route_to_upstream(*decision.rule, visit, decision);
  const bool is_rewritten = !rewritten_path_.empty();
  Destination destination{visit.path};
  if (decision.rule != nullptr) destination.ending = decision.rule->ending;
  if (is_rewritten) {
    destination.path = rewritten_path_;
    destination.target = decision.rule->target;
  }
  const bool is_named =
      follow_htaccess(visit, destination, decision) && find_route(visit, destination, decision);

  // A rewrite has cut the list short, but must not lift a later password.
  if (is_rewritten && !try_again(visit.path, Refusals::kNone, visit, decision)) return;
  const std::string_view name = file_name_of(decision.route);
  if (!name.empty()) protect_file(name, !is_named || name == kIndexScript, visit, decision);
  judge_file(visit, decision);
}

bool Decider::find_route(const Visit& visit, const Destination& destination, Decision& decision) {
  const auto& [path, ending, target, moved_from, lacks_index] = destination;
  const Router router{site_, decision.htaccess != nullptr ? htaccess_->lookup() : files_, target};
  std::optional<Route> found;
  if (ending == Ending::kScript) {
    found = router.to_script(path);
  } else if (ending == Ending::kStatic) {
    found = lacks_index ? route::Status{404} : router.to_static_file(path, scratch_);
  } else if (!lacks_index || is_hidden_path(path)) {
    found = router.by_name(path, scratch_);
  }

  if (!found) {
    route_missing(router, path, decision);
  } else if (std::holds_alternative<route::AddSlash>(*found)) {
    // The path is normalised and escaped, so it cannot start with "//" or "/\" and name another
    // host. A target holds no control character, so the query is safe as it came.
    scratch_ = encode_path(path) + '/';
    scratch_ += query_suffix(decision.query ? url_ : visit.target);
    decision.route = route::Redirect{301, scratch_};
  } else {
    decision.route = *found;
  }
  if (moved_from.empty()) return found.has_value();

  // A .htaccess that sends all paths to one file leaves the settings for such paths in force.
  const std::string_view name = file_name_of(decision.route);
  if (!name.empty() && name == site_.fallback) decision.is_fallback = true;
  if (name != kIndexScript || site_.front_controllers.empty()) return found.has_value();
  const auto controller = router.to_front_controller(moved_from);
  if (controller && file_name_of(*controller) != kIndexScript) decision.route = *controller;
  return false;
}

// A .htaccess that has its own idea of a missing file wins only over what nobody has configured.
void Decider::route_missing(const Router& router, std::string_view path, Decision& decision) {
  const auto controller = router.to_front_controller(path);
  const bool is_configured =
      controller ? !site_.preset.empty() || file_name_of(*controller) != kIndexScript
                 : !site_.fallback.empty();
  if (decision.htaccess != nullptr && !is_configured) {
    if (const auto status = htaccess_->stated_status_of_missing()) {
      decision.route = route::Status{*status};
      return;
    }
  }
  decision.is_fallback = !controller;
  decision.route = controller ? *controller : router.to_fallback();
}

// A PATH_INFO, a directory's index or a rewrite must not be a way round a file's protection.
void Decider::protect_file(std::string_view name, bool is_front_controller, const Visit& visit,
                           Decision& decision) {
  const bool is_rewritten = !rewritten_path_.empty();
  const bool is_chosen =
      is_rewritten && Router{site_, files_, decision.rule->target}.is_spelt_out(name);
  const bool is_exempt = decision.rule != nullptr && decision.rule->ending == Ending::kStop;
  if (is_front_controller && is_exempt) return;
  Visit routed = visit;
  if (decision.query) routed.target = url_;

  // All paths lead to a front controller, so a refusal of its name cannot be meant for them. A
  // target may name a file that nobody can ask for, but does not open one kept for some visitors.
  const Refusals refusals = is_front_controller ? Refusals::kByRequest
                            : is_chosen         ? Refusals::kConditional
                                                : Refusals::kAll;
  // A rewrite that leaves the path as it was has still cut the list short.
  const bool is_judged =
      name == visit.path && (!is_rewritten || (is_chosen && !is_front_controller));
  if (!is_judged && !try_again(name, refusals, routed, decision)) return;

  // Frameworks take /index.php/admin for /admin.
  const auto* script = std::get_if<route::Script>(&decision.route);
  if (script == nullptr || script->path_info.empty() || !name.ends_with(kIndexScript)) return;
  routed_path_.assign(name.substr(0, name.size() - kIndexScript.size())).append(script->path_info);
  try_again(routed_path_, Refusals::kConditional, routed, decision);
}

bool Decider::try_again(std::string_view name, Refusals refusals, const Visit& visit,
                        Decision& decision) {
  const bool is_script = std::holds_alternative<route::Script>(decision.route);
  const bool is_proxied = std::holds_alternative<route::Proxy>(decision.route);
  const auto refuses = [&](const Rule& rule) {
    if (refusals == Refusals::kNone || refusal_by(rule, is_script) == 0) return false;
    if (refusals == Refusals::kAll) return true;
    const bool is_for_some = rule.secure || depends_on_client(rule);
    return rule.path &&
           (depends_on_request(rule) || (refusals == Refusals::kConditional && is_for_some));
  };
  const auto is_new = [this](const Rule& rule) { return std::ranges::count(applied_, &rule) == 0; };
  const auto binds = [&](const auto& rule) {
    return refuses(*rule) || (controls_access(*rule) && is_new(*rule));
  };
  if (std::ranges::none_of(site_.rules, binds)) return true;

  for (const auto& shared : site_.rules) {
    const Rule& rule = *shared;
    const bool exempts = rule.ending == Ending::kStop ||
                         (rule.ending == Ending::kStatic && !is_script) ||
                         (rule.upstream && is_proxied && refusals == Refusals::kAll);
    if (!exempts && !binds(shared)) continue;
    const auto held = holds(rule, name, visit);
    if (held && !*held) continue;
    if (held && binds(shared) && is_new(rule)) apply(rule, decision);
    if (held && !refuses(rule)) {
      if (exempts) return true;
      continue;
    }
    decision.rule = &rule;
    decision.route = held ? route::Status{refusal_by(rule, is_script)} : held.error();
    return false;
  }
  return true;
}

}  // namespace velocity
