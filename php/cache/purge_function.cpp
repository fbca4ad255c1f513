#include "php/cache/purge_function.h"

#include <optional>
#include <set>

#include "core/protocol/script_socket.h"
#include "core/purge/message.h"
#include "php/cache/destination.h"

namespace velocity {
namespace {

using cache::Purge;

// A request with more is taken to have changed everything.
constexpr std::size_t kRepeatedPurgesMax = 4096;

// The function's parameters, in order.
constexpr std::array kParameterKinds{Purge::Kind::kUrl, Purge::Kind::kPrefix, Purge::Kind::kTag};

struct Argument {
  HashTable* list = nullptr;
  zend_string* text = nullptr;
};
using Arguments = std::array<Argument, kParameterKinds.size()>;

struct PurgeState {
  std::set<Purge> to_repeat;
  bool has_warned = false;
} purge_state;

// Of several servers' outcomes, the last in this order counts.
enum class PurgeOutcome { kNoCache, kDone, kRefused, kUnanswered };

PurgeOutcome outcome_of(std::optional<char> letter) {
  if (!letter) return PurgeOutcome::kUnanswered;
  const ScriptAnswer answer{*letter};
  if (answer == ScriptAnswer::kDone) return PurgeOutcome::kDone;
  return answer == ScriptAnswer::kNotHere ? PurgeOutcome::kNoCache : PurgeOutcome::kRefused;
}

// It returns when the purges hold.
PurgeOutcome deliver(cache::Purges purges) {
  PurgeOutcome outcome = PurgeOutcome::kNoCache;
  const std::optional<Destination> destination = find_destination();
  if (!destination) return outcome;
  const std::string packet = cache::encode_purge_message(
      {destination->application, destination->directory, std::move(purges)});
  ask_servers(*destination, packet, [&](std::optional<char> letter) {
    outcome = std::max(outcome, outcome_of(letter));
    return true;
  });
  return outcome;
}

void add_purges(Purge::Kind kind, const Argument& argument, cache::Purges& purges) {
  if (argument.text != nullptr) purges.push_back({kind, std::string{view_of(argument.text)}});
  if (argument.list == nullptr) return;
  zval* each = nullptr;
  ZEND_HASH_FOREACH_VAL(argument.list, each) {
    ZVAL_DEREF(each);
    purges.push_back(
        {kind, Z_TYPE_P(each) == IS_STRING ? std::string{view_of(Z_STR_P(each))} : ""});
  }
  ZEND_HASH_FOREACH_END();
}

struct Report {
  PurgeOutcome outcome = PurgeOutcome::kNoCache;
  std::uint32_t bad_argument = 0;  // From 1. Then nothing was purged.
  const char* expectation = nullptr;
};

// Nothing in here can bail out.
Report purge(const Arguments& arguments) {
  cache::Purges purges;
  bool names_any = false;
  for (std::uint32_t i = 0; i < arguments.size(); ++i) {
    names_any |= arguments[i].list != nullptr || arguments[i].text != nullptr;
    add_purges(kParameterKinds[i], arguments[i], purges);
    const auto invalid = std::ranges::find_if_not(purges, &Purge::is_valid);
    if (invalid != purges.end())
      return {.bad_argument = i + 1, .expectation = invalid->expectation()};
  }
  if (!names_any) purges.emplace_back();

  if (has_worker_address() && SG(server_context) != nullptr) {
    purge_state.to_repeat.insert(purges.begin(), purges.end());
    if (purge_state.to_repeat.size() > kRepeatedPurgesMax) purge_state.to_repeat = {Purge{}};
  }
  return {deliver(std::move(purges))};
}

ZEND_BEGIN_ARG_WITH_RETURN_TYPE_INFO_EX(kTakesPages, 0, 0, _IS_BOOL, 0)
ZEND_ARG_TYPE_MASK(0, url, MAY_BE_STRING | MAY_BE_ARRAY | MAY_BE_NULL, "null")
ZEND_ARG_TYPE_MASK(0, prefix, MAY_BE_STRING | MAY_BE_ARRAY | MAY_BE_NULL, "null")
ZEND_ARG_TYPE_MASK(0, tag, MAY_BE_STRING | MAY_BE_ARRAY | MAY_BE_NULL, "null")
ZEND_END_ARG_INFO()

// NOLINTNEXTLINE(readability-function-cognitive-complexity): that of PHP's macros.
ZEND_FUNCTION(velocity_cache_purge) {
  Arguments arguments;
  ZEND_PARSE_PARAMETERS_START(0, 3)
  Z_PARAM_OPTIONAL
  Z_PARAM_ARRAY_HT_OR_STR_OR_NULL(arguments[0].list, arguments[0].text)
  Z_PARAM_ARRAY_HT_OR_STR_OR_NULL(arguments[1].list, arguments[1].text)
  Z_PARAM_ARRAY_HT_OR_STR_OR_NULL(arguments[2].list, arguments[2].text)
  ZEND_PARSE_PARAMETERS_END();

  const Report report = purge(arguments);
  if (report.bad_argument != 0) {
    zend_argument_value_error(report.bad_argument, "must be %s, or a list of those",
                              report.expectation);
    RETURN_THROWS();
  }
  if (report.outcome > PurgeOutcome::kDone && !std::exchange(purge_state.has_warned, true)) {
    php_error_docref(nullptr, E_WARNING, "%s",
                     report.outcome == PurgeOutcome::kRefused
                         ? "this user may not purge the site's cache; run as the site's user"
                         : "the server has not answered in 10 s");
  }
  RETURN_BOOL(report.outcome == PurgeOutcome::kDone);
}

// clang-format off
const std::array<zend_function_entry, 2> kPurgeFunctions{{
    ZEND_FE(velocity_cache_purge, kTakesPages)
    ZEND_FE_END
}};
// clang-format on

}  // namespace

const zend_function_entry* purge_functions() { return kPurgeFunctions.data(); }

void repeat_purges() {
  const std::set<Purge>& purges = purge_state.to_repeat;
  if (!purges.empty()) deliver({purges.begin(), purges.end()});
}

void forget_purges() {
  // Most requests leave this page unwritten, which spares a rewind its copy.
  if (purge_state.to_repeat.empty()) return;
  purge_state.to_repeat.clear();
  purge_state.has_warned = false;
}

}  // namespace velocity
