#include "php/cache/publish_function.h"

#include "core/protocol/script_socket.h"
#include "core/push/message.h"
#include "core/push/publication.h"
#include "core/pusher/names.h"
#include "php/cache/destination.h"

namespace velocity {
namespace {

using push::Publication;

// Those that were not given are null.
struct PublishArguments {
  HashTable* targets = nullptr;
  zend_string* target = nullptr;
  zend_string* data = nullptr;
  zend_string* event = nullptr;
  bool is_private = false;
  zend_string* id = nullptr;
  zend_long retry = 0;
  bool lacks_retry = true;
  zend_string* except = nullptr;
  zend_string* face = nullptr;
  zend_string* host = nullptr;
};

// It has no destructor, so PHP may bail out past it.
struct PublishReport {
  enum class Outcome { kDone, kBadArgument, kFailed };

  PublishReport(Outcome how, std::string_view words) : outcome{how} {
    words.copy(text.data(), text.size() - 1);
  }

  Outcome outcome;
  std::array<char, push::kNameBytesMax + 1> text{};  // The id, or the cause.
};

std::string_view view_or_empty(const zend_string* text) {
  return text != nullptr ? std::string_view{ZSTR_VAL(text), ZSTR_LEN(text)} : "";
}

Result<push::Message> read_message(const PublishArguments& arguments) {
  push::Message message{.data = view_or_empty(arguments.data),
                        .event = view_or_empty(arguments.event),
                        .id = view_or_empty(arguments.id),
                        .is_private = arguments.is_private,
                        .except_socket = view_or_empty(arguments.except)};
  if (!arguments.lacks_retry) {
    if (arguments.retry < 0 || arguments.retry > UINT32_MAX)
      return fail("$retry is not a number of milliseconds");
    message.retry_ms = static_cast<std::uint32_t>(arguments.retry);
  }
  if (arguments.target != nullptr) message.targets.push_back(view_or_empty(arguments.target));
  if (arguments.targets != nullptr) {
    zval* each = nullptr;
    ZEND_HASH_FOREACH_VAL(arguments.targets, each) {
      ZVAL_DEREF(each);
      if (Z_TYPE_P(each) != IS_STRING) return fail("$to holds something other than strings");
      message.targets.push_back(view_or_empty(Z_STR_P(each)));
    }
    ZEND_HASH_FOREACH_END();
  }
  return push::check_message(message).map([&] { return std::move(message); });
}

// Why it can only be Mercure's, or "". Pusher would send a private update to anybody.
std::string_view objection_to_pusher(const push::Message& message) {
  if (message.is_private || !message.id.empty() || message.retry_ms)
    return "$private, $id and $retry are only for Mercure";
  if (!pusher::is_event_name(message.event))
    return "a message for Pusher needs an $event that is not the protocol's own";
  if (!std::ranges::all_of(message.targets, pusher::is_channel_name))
    return "$to is no name of a Pusher channel";
  return "";
}

Result<Publication::Face> choose_face(std::string_view named, const push::Message& message) {
  const std::string_view objection = objection_to_pusher(message);
  const bool has_except = !message.except_socket.empty();
  if (named == "mercure" && has_except) return fail("$except is only for Pusher");
  if (named == "mercure") return Publication::Face::kMercure;
  if (!named.empty() && named != "pusher") return fail(R"($face is not "mercure" or "pusher")");
  if (named.empty() && !has_except)
    return objection.empty() ? Publication::Face::kEither : Publication::Face::kMercure;
  if (!objection.empty()) return fail("{}", objection);
  return Publication::Face::kPusher;
}

std::string_view cause_of(std::optional<ScriptAnswer> answer, Publication::Face face) {
  if (!answer) return "the server has not answered in 10 s, and may yet publish the message";
  switch (*answer) {
    case ScriptAnswer::kNotHere: return "no running server has push for this application";
    case ScriptAnswer::kRefused: return "this user may not publish; run as the site's user";
    case ScriptAnswer::kFaceIsOff:
      if (face == Publication::Face::kEither)
        return "the site has no push; name another with $host";
      return face == Publication::Face::kMercure
                 ? "the message is for Mercure, which the site does not have"
                 : "the message is for Pusher, which the site does not have";
    case ScriptAnswer::kBothFaces: return "the site has Mercure and Pusher; name one with $face";
    case ScriptAnswer::kOthersHost: return "$host is not a host of this application";
    case ScriptAnswer::kSeveralApplications:
      return "several applications lie in this directory; name one with $host";
    case ScriptAnswer::kTooFast: return "too many messages are published each second";
    case ScriptAnswer::kDone:
    case ScriptAnswer::kMalformed: break;
  }
  return "the server does not understand the message; restart it";
}

// Nothing in here can bail out.
PublishReport publish(const PublishArguments& arguments, std::string_view host) {
  using Outcome = PublishReport::Outcome;
  Result<push::Message> message = read_message(arguments);
  if (!message) return {Outcome::kBadArgument, message.error().message};
  const Result<Publication::Face> face = choose_face(view_or_empty(arguments.face), *message);
  if (!face) return {Outcome::kBadArgument, face.error().message};
  const std::string id = message->id.empty() ? push::make_message_id() : std::string{message->id};
  message->id = id;
  if (const Result<> checked = push::check_message(*message); !checked)
    return {Outcome::kBadArgument, checked.error().message};

  std::optional<ScriptAnswer> answer = ScriptAnswer::kNotHere;
  if (std::optional<Destination> destination = find_destination()) {
    destination->is_confidential = true;
    const std::string packet = push::encode_publication(
        {destination->application, destination->directory, host.substr(0, push::kNameBytesMax),
         *face, push::encode_message(*message)});
    // The first server that has the application is enough: a cluster would deliver it twice.
    ask_servers(*destination, packet, [&](std::optional<char> letter) {
      const auto heard = letter ? std::optional{ScriptAnswer{*letter}} : std::nullopt;
      if (heard != ScriptAnswer::kNotHere) answer = heard;
      return heard && heard != ScriptAnswer::kDone;
    });
  }
  if (answer == ScriptAnswer::kDone) return {Outcome::kDone, id};
  return {Outcome::kFailed, cause_of(answer, *face)};
}

ZEND_BEGIN_ARG_WITH_RETURN_TYPE_MASK_EX(kTakesMessage, 0, 2, MAY_BE_STRING | MAY_BE_FALSE)
ZEND_ARG_TYPE_MASK(0, to, MAY_BE_STRING | MAY_BE_ARRAY, nullptr)
ZEND_ARG_TYPE_INFO(0, data, IS_STRING, 0)
ZEND_ARG_TYPE_INFO_WITH_DEFAULT_VALUE(0, event, IS_STRING, 1, "null")
ZEND_ARG_TYPE_INFO_WITH_DEFAULT_VALUE(0, private, _IS_BOOL, 0, "false")
ZEND_ARG_TYPE_INFO_WITH_DEFAULT_VALUE(0, id, IS_STRING, 1, "null")
ZEND_ARG_TYPE_INFO_WITH_DEFAULT_VALUE(0, retry, IS_LONG, 1, "null")
ZEND_ARG_TYPE_INFO_WITH_DEFAULT_VALUE(0, except, IS_STRING, 1, "null")
ZEND_ARG_TYPE_INFO_WITH_DEFAULT_VALUE(0, face, IS_STRING, 1, "null")
ZEND_ARG_TYPE_INFO_WITH_DEFAULT_VALUE(0, host, IS_STRING, 1, "null")
ZEND_END_ARG_INFO()

// NOLINTNEXTLINE(readability-function-cognitive-complexity): that of PHP's macros.
ZEND_FUNCTION(velocity_publish) {
  PublishArguments arguments;
  ZEND_PARSE_PARAMETERS_START(2, 9)
  Z_PARAM_ARRAY_HT_OR_STR(arguments.targets, arguments.target)
  Z_PARAM_STR(arguments.data)
  Z_PARAM_OPTIONAL
  Z_PARAM_STR_OR_NULL(arguments.event)
  Z_PARAM_BOOL(arguments.is_private)
  Z_PARAM_STR_OR_NULL(arguments.id)
  Z_PARAM_LONG_OR_NULL(arguments.retry, arguments.lacks_retry)
  Z_PARAM_STR_OR_NULL(arguments.except)
  Z_PARAM_STR_OR_NULL(arguments.face)
  Z_PARAM_STR_OR_NULL(arguments.host)
  ZEND_PARSE_PARAMETERS_END();

  char* const requests_host =
      arguments.host == nullptr ? sapi_getenv(ZEND_STRL("HTTP_HOST")) : nullptr;
  const PublishReport report =
      publish(arguments, requests_host != nullptr ? requests_host : view_or_empty(arguments.host));
  if (requests_host != nullptr) efree(requests_host);

  if (report.outcome == PublishReport::Outcome::kBadArgument) {
    zend_value_error("velocity_publish(): %s", report.text.data());
    RETURN_THROWS();
  }
  if (report.outcome == PublishReport::Outcome::kFailed) {
    php_error_docref(nullptr, E_WARNING, "%s", report.text.data());
    RETURN_FALSE;
  }
  RETURN_STRING(report.text.data());
}

// clang-format off
const std::array<zend_function_entry, 2> kPublishFunctions{{
    ZEND_FE(velocity_publish, kTakesMessage)
    ZEND_FE_END
}};
// clang-format on

}  // namespace

const zend_function_entry* publish_functions() { return kPublishFunctions.data(); }

}  // namespace velocity
