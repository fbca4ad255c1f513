#include "core/pusher/api.h"

#include <map>

#include "core/push/form.h"
#include "core/push/limits.h"
#include "core/pusher/digests.h"
#include "core/pusher/json.h"
#include "core/pusher/names.h"

namespace velocity::pusher {
namespace {

template <class T = void>
using OrRefusal = tl::expected<T, ApiRefusal>;
using Parameters = std::map<std::string, std::string, std::less<>>;

tl::unexpected<ApiRefusal> refuse(int status, std::string cause) {
  return tl::unexpected{ApiRefusal{status, std::move(cause)}};
}

tl::unexpected<ApiRefusal> refuse_channel_name() {
  return refuse(
      400, fmt::format("A channel's name is 1 to {} letters, digits and _-=@,.;", kNameBytesMax));
}

std::string_view parameter(const Parameters& parameters, std::string_view name) {
  const auto found = parameters.find(name);
  return found == parameters.end() ? std::string_view{} : found->second;
}

OrRefusal<Parameters> parse_parameters(std::string_view query) {
  Parameters parameters;
  for (auto& [written, value] : push::parse_form(query)) {
    std::string name = written;
    std::ranges::transform(name, name.begin(), to_lower);
    if (!parameters.emplace(std::move(name), std::move(value)).second) {
      return refuse(400, "The query has a parameter twice");
    }
  }
  return parameters;
}

OrRefusal<> authenticate(const ApiRequest& request, const Parameters& parameters,
                         const PusherSettings& settings, std::time_t now) {
  if (parameter(parameters, "auth_key") != settings.key) {
    return refuse(401, "auth_key is not this application's key");
  }
  if (parameter(parameters, "auth_version") != "1.0") return refuse(401, "auth_version is not 1.0");

  std::string text = fmt::format("{}\n{}\n", request.method, request.path);
  for (const auto& [name, value] : parameters) {
    if (name != "auth_signature") text += fmt::format("{}={}&", name, value);
  }
  text.pop_back();
  if (!is_signature(parameter(parameters, "auth_signature"), text, settings.secret)) {
    return refuse(401, "auth_signature is wrong: is the secret the same on both sides?");
  }

  const auto signed_at = parse_number<std::time_t>(parameter(parameters, "auth_timestamp"));
  const std::time_t window = kTimestampWindow.count();
  if (!signed_at || *signed_at < now - window || *signed_at > now + window) {
    return refuse(401, fmt::format("auth_timestamp is not within {} s of {}", window, now));
  }
  const std::string_view digest = parameter(parameters, "body_md5");
  if ((!request.body.empty() || !digest.empty()) && md5_in_hex(request.body) != digest) {
    return refuse(401, "body_md5 is not that of the body");
  }
  return {};
}

OrRefusal<Attributes> parse_attributes(std::string_view list) {
  Attributes attributes;
  while (!list.empty()) {
    const std::string_view name = trim(take_until(list, ','));
    if (name == "user_count") {
      attributes.user_count = true;
    } else if (name == "subscription_count") {
      attributes.subscription_count = true;
    } else if (name == "cache") {
      attributes.cache = true;
    } else if (name != "occupied") {  // Reverb's clients name it, though it always comes.
      return refuse(400, "info may list user_count, subscription_count and cache");
    }
  }
  return attributes;
}

OrRefusal<std::vector<std::string>> parse_channels(const Json& event) {
  std::vector<Json> listed = event["channels"].items();
  if (const Json one = event["channel"]; one.has_value()) listed.push_back(one);
  if (listed.empty() || listed.size() > push::kTargetsMax) {
    return refuse(400, fmt::format("An event needs 1 to {} channels", push::kTargetsMax));
  }
  std::vector<std::string> channels;
  for (const Json& item : listed) {
    std::string name = item.string().value_or("");
    if (!is_channel_name(name)) return refuse_channel_name();
    if (std::ranges::find(channels, name) == channels.end()) channels.push_back(std::move(name));
  }
  if (channels.size() > 1 && std::ranges::any_of(channels, is_encrypted_channel)) {
    return refuse(400, "An event for an encrypted channel can have no other");
  }
  return channels;
}

OrRefusal<Trigger> parse_trigger(const Json& event) {
  Trigger trigger{.name = event["name"].string().value_or("")};
  if (!is_event_name(trigger.name)) {
    return refuse(400, fmt::format("An event needs a name of 1 to {} bytes, without control "
                                   "characters and without the prefixes of the protocol's own",
                                   kNameBytesMax));
  }
  auto channels = parse_channels(event);
  if (!channels) return tl::unexpected{channels.error()};
  trigger.channels = std::move(*channels);

  const Json data = event["data"];
  if (data.text().empty()) return refuse(400, "An event needs data");
  auto text = data.string();
  trigger.data = text ? std::move(*text) : std::string{data.text()};
  if (trigger.data.size() > push::kDataBytesMax) {
    return refuse(413, fmt::format("An event's data is at most {} bytes", push::kDataBytesMax));
  }

  if (const Json socket_id = event["socket_id"]; socket_id.has_value()) {
    trigger.socket_id = socket_id.string().value_or("");
    if (!is_socket_id(trigger.socket_id)) return refuse(400, "socket_id is not like 123.456");
  }
  return trigger;
}

OrRefusal<ApiCall> parse_events(const std::vector<Json>& events, Query::Form form_with_info) {
  ApiCall call;
  for (const Json& event : events) {
    auto trigger = parse_trigger(event);
    if (!trigger) return tl::unexpected{trigger.error()};
    if (form_with_info == Query::Form::kBatch && trigger->channels.size() > 1) {
      return refuse(400, "An event in a batch has one channel");
    }
    const auto info = event["info"].string();
    const auto attributes = parse_attributes(info.value_or(""));
    if (!attributes) return tl::unexpected{attributes.error()};
    if (info) call.query.form = form_with_info;
    for (const std::string& channel : trigger->channels) {
      call.query.subjects.push_back({channel, *attributes});
    }
    call.triggers.push_back(std::move(*trigger));
  }
  return call;
}

OrRefusal<ApiCall> parse_publication(std::string_view text, bool is_batch) {
  const Json body = Json::parse(text);
  if (!body.is_object()) return refuse(400, "The body must be a JSON object");
  if (!is_batch) return parse_events({body}, Query::Form::kNamedChannels);
  const Json batch = body["batch"];
  const std::vector<Json> events = batch.items();
  if (!batch.is_array() || events.size() > kBatchEventsMax) {
    return refuse(400, fmt::format("batch must be a list of at most {} events", kBatchEventsMax));
  }
  return parse_events(events, Query::Form::kBatch);
}

OrRefusal<ApiCall> parse_query(Query::Form form, std::string_view name,
                               const Parameters& parameters) {
  if (form != Query::Form::kAllChannels && !is_channel_name(name)) return refuse_channel_name();
  const auto attributes = parse_attributes(parameter(parameters, "info"));
  if (!attributes) return tl::unexpected{attributes.error()};
  if ((attributes->user_count || form == Query::Form::kUsers) && !is_presence_channel(name)) {
    return refuse(400, "Only presence channels have users");
  }
  if (attributes->cache && (form != Query::Form::kChannel || !is_cache_channel(name))) {
    return refuse(400, "Only the query for one cache channel has the attribute cache");
  }
  return ApiCall{.query = {form, {{std::string{name}, *attributes}}}};
}

// What stands between the two, if that is how the path starts and ends.
std::optional<std::string_view> path_between(std::string_view path, std::string_view start,
                                             std::string_view end) {
  if (!path.starts_with(start)) return std::nullopt;
  path.remove_prefix(start.size());
  if (!path.ends_with(end)) return std::nullopt;
  return path.substr(0, path.size() - end.size());
}

OrRefusal<ApiCall> route_api_call(const ApiRequest& request, std::string_view resource,
                                  const Parameters& parameters) {
  const auto user = path_between(resource, "users/", "/terminate_connections");
  const auto channel = path_between(resource, "channels/", "");
  const bool is_batch = resource == "batch_events";
  const bool is_post = user || is_batch || resource == "events";
  if (!is_post && !channel && resource != "channels")
    return refuse(404, "The API has no such path");
  if (const std::string_view method = is_post ? "POST" : "GET"; request.method != method) {
    return tl::unexpected{ApiRefusal{405, fmt::format("This path takes {}", method), method}};
  }

  if (user) {
    if (!is_user_id(*user)) return refuse(400, "The user's id is invalid");
    return ApiCall{.terminated_user = std::string{*user}};
  }
  if (is_post) return parse_publication(request.body, is_batch);
  if (!channel) {
    return parse_query(Query::Form::kAllChannels, parameter(parameters, "filter_by_prefix"),
                       parameters);
  }
  const auto with_users = path_between(*channel, "", "/users");
  return parse_query(with_users ? Query::Form::kUsers : Query::Form::kChannel,
                     with_users.value_or(*channel), parameters);
}

}  // namespace

push::Message Trigger::message() const {
  push::Message made{.data = data, .event = name, .except_socket = socket_id};
  made.targets.assign(channels.begin(), channels.end());
  return made;
}

tl::expected<ApiCall, ApiRefusal> parse_api_call(const ApiRequest& request,
                                                 const PusherSettings& settings, std::time_t now) {
  const auto parameters = parse_parameters(request.query);
  if (!parameters) return tl::unexpected{parameters.error()};
  if (auto checked = authenticate(request, *parameters, settings, now); !checked) {
    return tl::unexpected{std::move(checked.error())};
  }
  const auto resource = path_between(request.path, fmt::format("/apps/{}/", settings.id), "");
  return route_api_call(request, resource.value_or(""), *parameters);
}

}  // namespace velocity::pusher
