// The HTTP API below /apps/ID/: its signatures, and what a request asks for.
#pragma once

#include <ctime>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/base/result.h"
#include "core/push/message.h"
#include "core/routing/push_settings.h"

namespace velocity::pusher {

struct ApiRequest {
  std::string_view method;
  std::string_view path;  // Decoded.
  std::string_view query;
  std::string_view body;
};

struct ApiRefusal {
  int status;
  std::string cause;       // It holds nothing of the request.
  std::string_view allow;  // The method, for a 405.
};

// Those that an `info` parameter lists.
struct Attributes {
  bool user_count = false;
  bool subscription_count = false;
  bool cache = false;
};

struct Query {
  enum class Form {
    kNothing,        // For a call without `info`.
    kNamedChannels,  // For POST events.
    kBatch,
    kAllChannels,  // The one subject's name is a prefix.
    kChannel,
    kUsers,
  };
  struct Subject {
    std::string channel;
    Attributes attributes;
  };

  Form form = Form::kNothing;
  std::vector<Subject> subjects;
};

struct Trigger {
  std::string name;
  std::vector<std::string> channels;  // No two are the same.
  std::string data;
  std::string socket_id;

  [[nodiscard]] push::Message message() const;
};

// What is to be done, and then answered.
struct ApiCall {
  std::vector<Trigger> triggers;  // Each is within the hub's limits of size.
  std::string terminated_user;
  Query query;
};

// `now` is Unix time. Nothing is read of a body before its signature has been checked.
tl::expected<ApiCall, ApiRefusal> parse_api_call(const ApiRequest& request,
                                                 const PusherSettings& settings, std::time_t now);

}  // namespace velocity::pusher
