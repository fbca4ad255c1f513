#include "core/htaccess/engine/rewriter.h"

#include "core/htaccess/engine/cookies.h"
#include "core/htaccess/engine/urls.h"
#include "core/htaccess/parser/syntax.h"
#include "core/http/syntax.h"

namespace velocity::htaccess {
namespace {

constexpr std::size_t kNowhere = std::string::npos;

bool is_visible(char c) { return c != ' ' && !is_control(c); }

// The health check comes by plain HTTP to localhost, which many a site's own file would send away.
bool spares_redirect(Evaluator& evaluator) {
  evaluator.depend_on_request();
  const Login* login = evaluator.visit().login;
  return login != nullptr && login->is_exempt;
}

bool is_redirecting(const RewriteRule& rule) {
  return rule.action == RewriteRule::Action::kRedirect ||
         (rule.action == RewriteRule::Action::kSubstitute &&
          origin_bytes(leading_text(rule.substitution)) > 0);
}

// What the sections come to. Inherited rules work as if they stood in the innermost directory.
struct RuleSet {
  const Section* section = nullptr;
  bool is_on = false;
  RewriteOptions options;
  const std::string* base = nullptr;
  std::vector<const RewriteRule*> rules;

  void add(const Section& inner) {
    using enum RewriteOptions::Order;
    const Rewriting& own = *inner.rewriting;
    const RewriteOptions::Order handed_down = options.hands_down;
    section = &inner;
    is_on = own.is_on.value_or(is_on);
    options = own.options.value_or(options);
    if (own.base || !options.merges_base) base = own.base ? &*own.base : nullptr;

    RewriteOptions::Order order = options.inherits;
    if (order == kNone && !options.ignores_handed_down) order = handed_down;
    if (order == kNone) rules.clear();
    const std::size_t inherited = rules.size();
    for (const RewriteRule& rule : own.rules) rules.push_back(&rule);
    if (order == kOwnFirst) std::rotate(rules.begin(), rules.begin() + inherited, rules.end());
  }
};

void escape_group(std::string_view group, const GroupEscaping& escaping, std::string& text) {
  for (const char c : group) {
    const bool is_usual = escaping.spares_visible ? !is_visible(c) : escaping.only.empty();
    const bool is_chosen =
        (is_usual || is_one_of(c, escaping.only)) && !is_one_of(c, escaping.never);
    if (!is_chosen || is_letter(c) || is_digit(c) || c == '_') {
      text += c;
    } else if (c == ' ' && escaping.writes_plus) {
      text += '+';
    } else {
      append_escape(c, text);
    }
  }
}

class Rewriter {
 public:
  Rewriter(Evaluator& evaluator, const RuleSet& set)
      : evaluator_{evaluator},
        state_{evaluator.state()},
        set_{set},
        directory_{state_.root + set.section->directory},
        first_filename_{state_.filename},
        first_query_{state_.query} {}

  Rewritten run() {
    const std::string first_path_info = state_.path_info;
    const std::optional<int> status = try_rules();
    Rewritten result = status ? Rewritten{Answer{*status}} : conclude();
    state_.filename = first_filename_;
    state_.path_info = first_path_info;
    return result;
  }

 private:
  // A status if a rule answers with one.
  std::optional<int> try_rules() {
    using enum RewriteRule::Then;
    const std::vector<const RewriteRule*>& rules = set_.rules;
    unsigned rounds = 1;
    for (std::size_t next = 0; next < rules.size() && evaluator_.failure().empty();) {
      const RewriteRule& rule = *rules[next++];
      if (state_.is_subrequest && rule.skips_subrequests) continue;
      if (!matches(rule) || (is_redirecting(rule) && spares_redirect(evaluator_))) {
        while (next < rules.size() && rules[next - 1]->is_chained) ++next;
        continue;
      }
      if (const auto status = apply(rule)) return status;
      if (rule.then == kEnd) state_.rewrites = false;
      if (rule.then == kEnd || rule.then == kStop) break;
      next = rule.then == kRestart ? 0 : next + rule.skipped;
      if (rule.then == kRestart && ++rounds >= rule.rounds_max) {
        evaluator_.give_up(rule.origin, fmt::format("it has started again {} times", rounds));
      }
    }
    return std::nullopt;
  }

  // In a <Files> or an <If>, Apache has no directory to take off the front.
  bool matches(const RewriteRule& rule) {
    subject_.assign(state_.filename).append(state_.path_info);
    const bool is_relative =
        set_.section->kind == Section::Kind::kDirectory && subject_.starts_with(directory_);
    const auto subject = std::string_view{subject_}.substr(is_relative ? directory_.size() : 0);
    const bool is_found =
        evaluator_.search(rule.pattern, subject, evaluator_.rule_groups, rule.origin);
    if (is_found == rule.is_negated) return false;
    if (rule.is_negated) evaluator_.rule_groups.clear();
    evaluator_.condition_groups.clear();

    const std::size_t varied = state_.vary.size();
    if (conditions_hold(rule.conditions)) return evaluator_.failure().empty();
    state_.vary.resize(varied);
    return false;
  }

  // As under Apache, alternatives that end with an OR always hold.
  bool conditions_hold(const std::vector<RewriteCondition>& conditions) {
    held_.clear();
    for (std::size_t at = 0; at < conditions.size(); ++at) {
      const RewriteCondition& each = conditions[at];
      const std::size_t varied = state_.vary.size();
      const bool holds = evaluator_.holds(each.condition, each.origin);
      if (!holds || !each.varies) state_.vary.resize(varied);
      if (!holds && !each.is_alternative) return false;
      if (holds) held_.push_back(&each.origin);
      while (holds && at < conditions.size() && conditions[at].is_alternative) ++at;
    }
    return true;
  }

  std::optional<int> apply(const RewriteRule& rule) {
    using enum RewriteRule::Action;
    for (const Origin* origin : held_) evaluator_.note(*origin);
    evaluator_.note(rule.origin);
    const bool substitutes = rule.action == kSubstitute || rule.action == kRedirect;
    const std::optional<std::string> url = substitutes ? expand_url(rule) : "";
    if (!url) return 403;
    apply_side_effects(rule);
    if (rule.action == kAnswer) return rule.status;
    if (substitutes) substitute(rule, *url);
    return std::nullopt;
  }

  // Nothing if a question mark of the visitor's would begin the query.
  std::optional<std::string> expand_url(const RewriteRule& rule) {
    const std::size_t varied = state_.vary.size();
    std::string url;
    std::size_t foreign_mark = kNowhere;
    for (const Part& part : rule.substitution) {
      const std::size_t start = url.size();
      evaluator_.append(part, url);
      const bool is_group = part.value == Value::kRuleGroup || part.value == Value::kConditionGroup;
      if (is_group && rule.group_escaping.is_on) {
        const std::string group = url.substr(start);
        escape_group(group, rule.group_escaping, url.erase(start));
      }
      if (part.value != Value::kText) foreign_mark = std::min(foreign_mark, url.find('?', start));
    }
    state_.vary.resize(varied);
    const bool is_unsafe = foreign_mark != kNowhere && foreign_mark <= query_mark(rule, url);
    return is_unsafe && !rule.allows_mark_in_groups ? std::nullopt : std::optional{std::move(url)};
  }

  static std::size_t query_mark(const RewriteRule& rule, std::string_view url) {
    return rule.splits_at_last_mark ? url.rfind('?') : url.find('?');
  }

  void apply_side_effects(const RewriteRule& rule) {
    for (const Template& variable : rule.variables) {
      const std::string assignment = evaluator_.expand_for_variable(variable);
      std::string_view value = assignment;
      const std::string_view name = take_until(value, ':');
      name.starts_with('!') ? state_.variables.remove(name.substr(1))
                            : evaluator_.set_variable(name, value);
    }
    for (const Template& cookie : rule.cookies) {
      add_cookie(evaluator_.expand(cookie), evaluator_.visit().time, state_.cookies);
    }
    if (!rule.media_type.empty()) {
      state_.media_type = in_lower_case(evaluator_.expand(rule.media_type));
    }
    if (!rule.handler.empty()) state_.handler = in_lower_case(evaluator_.expand(rule.handler));
  }

  void substitute(const RewriteRule& rule, std::string_view url) {
    last_ = &rule;
    if (rule.discards_path_info) state_.path_info.clear();
    if (rule.query == RewriteRule::Query::kDiscard) state_.query.clear();
    if (const std::size_t mark = query_mark(rule, url); mark != kNowhere) {
      replace_query(rule, url.substr(mark + 1));
      url = url.substr(0, mark);
    }

    const std::size_t origin = origin_bytes(url);
    const bool redirects = rule.action == RewriteRule::Action::kRedirect;
    std::string& filename = state_.filename;
    if (origin == 0) {
      filename.assign(url.starts_with('/') ? "" : directory_).append(url);
      while (!redirects && filename.starts_with("//")) filename.erase(0, 1);
      if (redirects) filename = own_origin() + as_path(filename);
    } else if (!redirects && equals_ignoring_case(url.substr(0, origin), own_origin())) {
      filename = origin == url.size() ? "/" : url.substr(origin);
    } else {
      filename = url;
    }
    if (origin_bytes(filename) > 0) redirect_status_ = rule.status;
  }

  void replace_query(const RewriteRule& rule, std::string_view own) {
    std::string& query = state_.query;
    if (rule.query != RewriteRule::Query::kAppend) {
      query = own;
    } else if (!own.empty()) {
      query = fmt::format("{}&{}", own, query);
    }
    if (query.ends_with('&')) query.pop_back();
    if (query.size() > Evaluator::kTextBytesMax) {
      evaluator_.give_up(rule.origin, "it makes too long a query");
    }
  }

  Rewritten conclude() {
    if (last_ == nullptr) return Unchanged{};
    const std::string& url = state_.filename;
    const std::string& query = state_.query;
    const std::size_t origin = origin_bytes(url);
    const bool escapes = origin > 0 && last_->escapes_url;
    // A group without the flag B has brought them in decoded.
    if (!escapes && !std::ranges::all_of(query, is_visible)) return Answer{403};
    if (url == first_filename_) return Unchanged{};
    if (origin == 0) return NewPath{as_path(url)};

    std::string location = escapes ? url.substr(0, origin) + escape_path(url.substr(origin)) : url;
    if (!query.empty()) {
      location.append("?").append(escapes && query != first_query_ ? escape_path(query) : query);
    }
    return Answer{redirect_status_, std::move(location)};
  }

  // From a file's name. Any other text is a path on this site already.
  [[nodiscard]] std::string as_path(const std::string& name) const {
    if (set_.base != nullptr && name.starts_with(directory_)) {
      return *set_.base + name.substr(directory_.size());
    }
    const std::string& root = state_.root;
    return name.starts_with(root) && name[root.size()] == '/' ? name.substr(root.size()) : name;
  }

  [[nodiscard]] std::string own_origin() const {
    evaluator_.depend_on_request();
    return htaccess::own_origin(state_.host, evaluator_.visit().secure);
  }

  Evaluator& evaluator_;
  State& state_;
  const RuleSet& set_;
  const std::string directory_;
  const std::string first_filename_;
  const std::string first_query_;
  std::string subject_;
  std::vector<const Origin*> held_;    // The conditions of the rule that is being tried.
  const RewriteRule* last_ = nullptr;  // That has substituted.
  int redirect_status_ = 302;
};

bool forbids_all_links(Evaluator& evaluator) {
  const bool* follows = evaluator.setting(&Section::follows_links);
  if (follows == nullptr || *follows) return false;
  const bool* follows_owners = evaluator.setting(&Section::follows_owners_links);
  return follows_owners == nullptr || !*follows_owners;
}

Answer redirect_by(const Redirection& redirection, Evaluator& evaluator) {
  if (redirection.status / 100 != 3) return {redirection.status};
  const State& state = evaluator.state();
  std::string url = evaluator.expand(redirection.target);
  if (redirection.escapes_target) {
    const std::size_t origin = origin_bytes(url);
    const std::size_t end = std::min(url.find_first_of("?#", origin), url.size());
    url.replace(origin, end - origin, escape_path(url.substr(origin, end - origin)));
  }
  if (url.starts_with('/')) url.insert(0, own_origin(state.host, evaluator.visit().secure));
  if (!is_url(url)) evaluator.give_up(redirection.origin, "its target is neither a URL nor a path");
  if (!state.query.empty() && !is_one_of('?', url)) url.append("?").append(state.query);
  return {redirection.status, std::move(url)};
}

}  // namespace

Rewritten apply_rewrite_rules(Evaluator& evaluator) {
  const State& state = evaluator.state();
  RuleSet set;
  for (const Section* section : state.sections) {
    if (section->rewriting) set.add(*section);
  }
  if (!set.is_on || !state.rewrites) return Unchanged{};
  const std::string_view directory = set.section->directory;
  const bool lacks_slash = state.file() == directory.substr(0, directory.size() - 1);
  if (lacks_slash && !set.options.allows_no_slash) return Unchanged{};
  if (forbids_all_links(evaluator)) {
    return Answer{.status = 403,
                  .complaint = fmt::format("the rules of {}.htaccess need Options +FollowSymLinks "
                                           "or +SymLinksIfOwnerMatch",
                                           directory)};
  }
  return Rewriter{evaluator, set}.run();
}

// Those of inner sections come first.
std::optional<Answer> apply_redirections(Evaluator& evaluator) {
  const std::vector<const Section*>& sections = evaluator.state().sections;
  for (auto section = sections.rbegin(); section != sections.rend(); ++section) {
    for (const Redirection& redirection : (*section)->redirections) {
      if (!evaluator.holds(redirection.condition, redirection.origin)) continue;
      if (redirection.status / 100 == 3 && spares_redirect(evaluator)) continue;
      evaluator.note(redirection.origin);
      return redirect_by(redirection, evaluator);
    }
  }
  return std::nullopt;
}

}  // namespace velocity::htaccess
