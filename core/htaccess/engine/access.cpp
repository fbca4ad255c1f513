#include "core/htaccess/engine/access.h"

#include "core/htaccess/parser/syntax.h"
#include "core/http/syntax.h"

namespace velocity::htaccess {
namespace {

enum class Grant { kNeutral, kGranted, kDenied, kNeedsUser };

bool reads_user(const Template& text) {
  return std::ranges::any_of(text, [](const Part& part) {
    return part.value == Value::kUser || reads_user(part.argument);
  });
}

bool tests_user(const Condition& condition) {
  return reads_user(condition.subject) || reads_user(condition.operand) ||
         std::ranges::any_of(condition.children, tests_user);
}

// Lines such as "editors: ada bob".
bool lists_member(std::string_view text, std::span<const std::string> groups,
                  const std::string& user) {
  while (!text.empty()) {
    std::string_view line = trim(take_line(text));
    if (!contains_ignoring_case(groups, trim(take_until(line, ':')))) continue;
    if (std::ranges::count(split_words(trim(line)), user) > 0) return true;
  }
  return false;
}

bool has_auth_type(const Section& section) {
  const auto& asks = section.access.asks_for_password;
  return (asks && asks->value) || std::ranges::any_of(section.sections, has_auth_type);
}

class AccessCheck {
 public:
  explicit AccessCheck(Evaluator& evaluator) : evaluator_{evaluator}, state_{evaluator.state()} {
    for (const Section* section : state_.sections) {
      if (section->access.hosts) hosts_ = &*section->access.hosts;
      if (section->access.requirement) requirement_ = &*section->access.requirement;
    }
  }

  std::optional<Answer> run() {
    if (setting(&AccessSettings::needs_https) != nullptr) {
      evaluator_.depend_on_request();
      if (!evaluator_.visit().secure) return Answer{403};
    }
    const bool satisfies_any = hosts_ != nullptr && last_for_method(hosts_->satisfies_any, false);
    const bool is_allowed = hosts_ == nullptr || allows_client();
    if (!is_allowed && !satisfies_any) return Answer{403};
    if (!is_allowed || !satisfies_any) {
      if (auto answer = check_requirement()) return answer;
    }

    const std::uint64_t* bytes_max = setting(&AccessSettings::body_bytes_max);
    if (bytes_max == nullptr || *bytes_max == 0) return std::nullopt;
    evaluator_.depend_on_request();
    return evaluator_.visit().body_bytes > *bytes_max ? std::optional{Answer{413}} : std::nullopt;
  }

 private:
  template <class T>
  const T* setting(Setting<T> AccessSettings::*member) {
    return evaluator_.setting(
        [member](const Section& section) -> const Setting<T>& { return section.access.*member; });
  }

  bool covers(const MethodLimit& methods) {
    if (!methods) return true;
    evaluator_.depend_on_request();
    const auto as_get = [](std::string_view name) { return name == "HEAD" ? "GET" : name; };
    const auto is_asked = [&](std::string_view name) {
      return as_get(name) == as_get(state_.method);
    };
    return std::ranges::any_of(methods->names, is_asked) != methods->are_exceptions;
  }

  bool last_for_method(const std::vector<HostAccess::Limited<bool>>& stated, bool usual) {
    for (auto each = stated.rbegin(); each != stated.rend(); ++each) {
      if (!covers(each->methods)) continue;
      evaluator_.note(each->origin);
      return each->value;
    }
    return usual;
  }

  bool lists_client(const std::vector<HostAccess::Limited<Condition>>& list) {
    for (const auto& [condition, methods, origin] : list) {
      if (!covers(methods) || !evaluator_.holds(condition, origin)) continue;
      evaluator_.note(origin);
      return true;
    }
    return false;
  }

  bool allows_client() {
    if (last_for_method(hosts_->allows_by_default, true)) {
      return !lists_client(hosts_->denied) || lists_client(hosts_->allowed);
    }
    return lists_client(hosts_->allowed) && !lists_client(hosts_->denied);
  }

  // First without the user, so that nobody is asked for a password that is not needed.
  std::optional<Answer> check_requirement() {
    if (requirement_ == nullptr) return std::nullopt;
    const Grant anonymous = judge(*requirement_, Requirement::Kind::kAll);
    if (anonymous == Grant::kGranted) return std::nullopt;
    if (anonymous != Grant::kNeedsUser) return Answer{403};

    evaluator_.depend_on_request();
    state_.is_behind_password = true;
    const bool* asks = setting(&AccessSettings::asks_for_password);
    const std::string* realm = setting(&AccessSettings::realm);
    const std::string* file = setting(&AccessSettings::user_file);
    if (asks == nullptr || !*asks || realm == nullptr || file == nullptr) {
      evaluator_.give_up(requirement_->children.front().origin,
                         "it needs AuthType Basic, AuthName and AuthUserFile");
      return Answer{500};
    }
    const Login* login = evaluator_.visit().login;
    if (login != nullptr && login->is_exempt) return std::nullopt;
    if (login == nullptr || std::ranges::count(login->files, *file) == 0) {
      return Answer{.status = 401, .realm = *realm, .password_file = *file};
    }

    state_.user = login->user;
    if (judge(*requirement_, Requirement::Kind::kAll) == Grant::kGranted) return std::nullopt;
    const bool* forbids = setting(&AccessSettings::forbids_other_users);
    return forbids != nullptr && *forbids ? Answer{403} : Answer{.status = 401, .realm = *realm};
  }

  bool is_for_method(const Requirement& requirement) {
    if (requirement.children.empty()) return covers(requirement.methods);
    return std::ranges::any_of(requirement.children,
                               [this](const Requirement& child) { return is_for_method(child); });
  }

  Grant judge(const Requirement& requirement, Requirement::Kind container) {
    if (!is_for_method(requirement)) {
      return container == Requirement::Kind::kAll ? Grant::kGranted : Grant::kNeutral;
    }
    evaluator_.note(requirement.origin);
    const Grant grant =
        requirement.children.empty() ? judge_line(requirement) : judge_children(requirement);
    if (!requirement.is_negated) return grant;
    return grant == Grant::kGranted ? Grant::kDenied : Grant::kNeutral;
  }

  Grant judge_children(const Requirement& container) {
    const Grant decisive =
        container.kind == Requirement::Kind::kAll ? Grant::kDenied : Grant::kGranted;
    Grant result = Grant::kNeutral;
    for (const Requirement& child : container.children) {
      const Grant grant = judge(child, container.kind);
      if (grant == decisive) return grant;
      if (grant == Grant::kNeedsUser || result == Grant::kNeutral) result = grant;
    }
    return result;
  }

  Grant judge_line(const Requirement& line) {
    using enum Requirement::Kind;
    const bool has_user = !state_.user.empty();
    if (line.kind == kCondition) {
      const std::size_t varied = state_.vary.size();
      const bool holds = evaluator_.holds(line.condition, line.origin);
      state_.vary.resize(varied);
      if (holds) return Grant::kGranted;
      return !has_user && tests_user(line.condition) ? Grant::kNeedsUser : Grant::kDenied;
    }
    if (!has_user) return Grant::kNeedsUser;
    const bool is_listed =
        line.kind == kGroups ? is_in_groups(line) : std::ranges::count(line.names, state_.user) > 0;
    return line.kind == kValidUser || is_listed ? Grant::kGranted : Grant::kDenied;
  }

  bool is_in_groups(const Requirement& line) {
    const std::string* name = setting(&AccessSettings::group_file);
    const Result<std::string_view> text = name == nullptr
                                              ? fail("it needs AuthGroupFile")
                                              : evaluator_.files().read_group_file(*name);
    if (!text) evaluator_.give_up(line.origin, text.error().message);
    return text && lists_member(*text, line.names, state_.user);
  }

  Evaluator& evaluator_;
  State& state_;
  const HostAccess* hosts_ = nullptr;
  const Requirement* requirement_ = nullptr;
};

}  // namespace

std::optional<Answer> check_access(Evaluator& evaluator) { return AccessCheck{evaluator}.run(); }

bool speaks_of_passwords(const State& state) {
  return std::ranges::any_of(state.sections,
                             [](const Section* section) { return has_auth_type(*section); });
}

}  // namespace velocity::htaccess
