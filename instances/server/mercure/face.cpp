#include "instances/server/mercure/face.h"

#include <unordered_set>

#include "core/http/authorization.h"
#include "core/http/cookies.h"
#include "core/http/syntax.h"
#include "core/push/form.h"
#include "instances/server/exchange/answers.h"
#include "instances/server/mercure/event_stream.h"
#include "instances/server/push/origins.h"

namespace velocity::mercure {
namespace {

using Refusal = push::Hub::Refusal;
template <class Value>
using OrRefusal = tl::expected<Value, Refusal>;

constexpr std::string_view kMethods = "GET, HEAD, POST, OPTIONS";
constexpr std::string_view kTokenCookie = "mercureAuthorization";
// Of all the templates of one connection, since each update costs a pass over its topics for each.
constexpr std::size_t kTemplateCostMax = 256;
// Of all templates, as TopicIndex counts it. Strangers cannot take the room of those with a token.
constexpr std::size_t kAnonymousExcessMax = 1024;
constexpr std::size_t kExcessMax = 8192;

tl::unexpected<Refusal> refusal(int status, std::string cause) {
  return tl::unexpected{Refusal{status, std::move(cause)}};
}

struct PresentedToken {
  std::string_view text;
  bool is_cookie = false;
};

std::optional<std::string_view> find_cookie(const RequestHead& head, std::string_view name) {
  std::optional<std::string_view> value;
  for_each_cookie(head.fields, [&](std::string_view pair) {
    if (!value && trim(take_until(pair, '=')) == name) value = trim(pair, " \t\"");
  });
  return value;
}

// In the specification's order. Basic credentials are for the site's password, and not for the hub.
std::optional<PresentedToken> find_token(const RequestHead& head, const push::Form& query) {
  if (head.find("Authorization") && !find_credentials(head, "Basic"))
    return PresentedToken{find_credentials(head, "Bearer").value_or("")};
  if (const std::string* text = push::find_value(query, "authorization"))
    return PresentedToken{*text};
  if (const auto text = find_cookie(head, kTokenCookie)) return PresentedToken{*text, true};
  return std::nullopt;
}

// A browser sends the cookie along with any site's form, so "*" is no reason to believe this one.
bool comes_from_known_page(const push::Request& request) {
  const RequestHead& head = request.exchange.request();
  std::string_view origin = head.find("Origin").value_or("");
  if (origin.empty()) {
    origin = head.find("Referer").value_or("");
    if (const std::size_t slashes = origin.find("://"); slashes != std::string_view::npos)
      origin = origin.substr(0, origin.find_first_of("/?#", slashes + 3));
  }
  return push::is_own_origin(request.exchange, origin) ||
         push::names_origin(request.settings.mercure.origins, origin);
}

std::vector<Field> cors_fields(const push::Request& request) {
  const std::vector<std::string>& origins = request.settings.mercure.origins;
  if (origins.empty()) return {};
  std::vector<Field> fields{{"Vary", "Origin"}};
  const std::string_view origin = request.exchange.request().find("Origin").value_or("");
  if (origin.empty() || !push::lists_origin(origins, origin)) return fields;
  const bool is_named = push::names_origin(origins, origin);
  fields.push_back({"Access-Control-Allow-Origin", is_named ? origin : "*"});
  if (is_named) fields.push_back({"Access-Control-Allow-Credentials", "true"});
  fields.push_back({"Access-Control-Expose-Headers", "Last-Event-ID"});
  return fields;
}

// Clients of the protocol's earlier drafts spell the parameter like the header.
std::optional<std::string_view> last_event_id_of(const RequestHead& head, const push::Form& query) {
  const std::optional<std::string_view> field = head.find("Last-Event-ID");
  if (field && !field->empty()) return field;
  for (const std::string_view name : {"lastEventID", "Last-Event-ID"}) {
    if (const std::string* id = push::find_value(query, name)) return *id;
  }
  return field;
}

OrRefusal<std::vector<TopicSelector>> read_topics(const push::Form& query) {
  std::vector<TopicSelector> topics;
  std::unordered_set<std::string_view> seen;
  std::size_t cost = 0;
  for (const auto& [name, value] : query) {
    if (name != "topic" || !seen.insert(value).second) continue;
    if (value.empty() || value.size() > push::kNameBytesMax)
      return refusal(
          400, fmt::format("a topic is empty, or more than {} KB", push::kNameBytesMax / kKiB));
    cost += topics.emplace_back(value).cost();
  }
  if (topics.empty()) return refusal(400, "the query names no topic");
  if (topics.size() > push::kSubscriptionsMax)
    return refusal(400,
                   fmt::format("the query names more than {} topics", push::kSubscriptionsMax));
  if (cost > kTemplateCostMax)
    return refusal(400,
                   fmt::format("the topics have more than {} parts in braces, or too long ones",
                               kTemplateCostMax));
  return topics;
}

// It points into the form.
OrRefusal<push::Message> read_update(const push::Form& form) {
  // What was cut off may have been "private".
  if (form.size() == push::kFormFieldsMax) return refusal(400, "the form has too many fields");
  const auto value_of = [&](std::string_view name) {
    const std::string* value = push::find_value(form, name);
    return value != nullptr ? std::string_view{*value} : "";
  };
  push::Message update{.data = value_of("data"),
                       .event = value_of("type"),
                       .id = value_of("id"),
                       .is_private = push::find_value(form, "private") != nullptr};
  for (const auto& [name, value] : form) {
    if (name == "topic") update.targets.emplace_back(value);
  }
  if (const std::string_view retry = value_of("retry"); !retry.empty() && retry != "0") {
    update.retry_ms = parse_number<std::uint32_t>(retry);
    if (!update.retry_ms) return refusal(400, "retry is not a number of milliseconds");
  }
  return update;
}

bool is_form(const RequestHead& head) {
  std::string_view type = head.find("Content-Type").value_or("");
  return equals_ignoring_case(trim(take_until(type, ';')), "application/x-www-form-urlencoded");
}

class MercureFace final : public push::Face {
 public:
  MercureFace(push::Hub& hub, const MercureSettings& settings, TokenKey publisher_key,
              TokenKey subscriber_key)
      : hub_{hub},
        settings_{settings},
        publisher_key_{std::move(publisher_key)},
        subscriber_key_{std::move(subscriber_key)},
        streams_{hub, settings.space} {}

  void handle(const push::Request& request) override {
    std::vector<Field> fields = cors_fields(request);
    fields.push_back({"Cache-Control", "private, no-cache, no-store, no-transform"});
    const std::optional<Refusal> refused = route(request, fields);
    if (!refused) return;
    if (refused->status == 401) fields.push_back({"WWW-Authenticate", "Bearer"});
    if (refused->status == 405) fields.push_back({"Allow", kMethods});
    if (refused->status == 429) fields.push_back({"Retry-After", "1"});
    answer_status(request.exchange, refused->status, refused->cause, fields);
  }

  void on_record(const push::Record& record) override { streams_.on_record(record); }
  void on_lapped() override { streams_.on_lapped(); }

 private:
  // These three have answered unless they return a refusal.
  std::optional<Refusal> route(const push::Request& request, std::vector<Field>& fields) {
    const std::string_view method = request.exchange.request().method;
    if (method == "GET" || method == "HEAD") return subscribe(request, fields);
    if (method == "POST") return publish(request, fields);
    if (method != "OPTIONS") return Refusal{405};
    fields.insert(fields.end(), {{"Allow", kMethods},
                                 {"Access-Control-Allow-Methods", kMethods},
                                 {"Access-Control-Allow-Headers",
                                  "Authorization, Cache-Control, Content-Type, Last-Event-ID"},
                                 {"Access-Control-Max-Age", "600"}});
    answer(request.exchange, 204, fields, "");
    return std::nullopt;
  }

  std::optional<Refusal> subscribe(const push::Request& request, std::vector<Field>& fields) {
    Exchange& exchange = request.exchange;
    const push::Form query = push::parse_form(request.query);
    const std::optional<PresentedToken> token =
        settings_.subscriber_key.empty() ? std::nullopt : find_token(exchange.request(), query);
    OrRefusal<Claims> claims = authorize_subscriber(token);
    if (!claims) return claims.error();
    OrRefusal<std::vector<TopicSelector>> topics = read_topics(query);
    if (!topics) return topics.error();
    Interest interest{std::move(*topics), std::move(*claims)};
    if (auto refused = check_room(interest, token.has_value())) return refused;
    const bool has_body = exchange.request().method == "GET";
    if (has_body && !exchange.admit_subscriber(1))
      return Refusal{503, "the server has too many subscribers"};

    Start start{hub_.history().end()};
    if (const auto id = last_event_id_of(exchange.request(), query)) {
      start = streams_.history().find_start(*id);
      // An exact one is a cursor or an update's id, and so has no control character.
      fields.push_back({"Last-Event-ID", start.is_exact ? *id : push::kEarliestId});
    }
    fields.insert(fields.end(),
                  {{"Content-Type", "text/event-stream"}, {"X-Accel-Buffering", "no"}});
    exchange.start({.status = 200, .fields = fields});
    if (has_body) {
      streams_.open(exchange, std::move(interest), std::move(start));
    } else {
      exchange.finish();
    }
    return std::nullopt;
  }

  std::optional<Refusal> check_room(const Interest& interest, bool has_token) {
    if (!streams_.index().has_room_for(interest.topics,
                                       has_token ? kExcessMax : kAnonymousExcessMax)) {
      constexpr std::string_view kCause = "too many different templates begin alike";
      hub_.count_refusal(kCause);
      return Refusal{503, std::string{kCause}};
    }
    if (hub_.admit_subscriptions(nullptr, interest.bytes())) return std::nullopt;
    return Refusal{503, "the server has no room for so many topics"};
  }

  std::optional<Refusal> publish(const push::Request& request, std::vector<Field>& fields) {
    const OrRefusal<Claims> claims = authorize_publisher(request);
    if (!claims) return claims.error();
    if (!is_form(request.exchange.request()))
      return Refusal{400, "the body is not application/x-www-form-urlencoded"};
    const push::Form form = push::parse_form(request.body);
    OrRefusal<push::Message> update = read_update(form);
    if (!update) return update.error();
    const auto is_allowed = [&](std::string_view topic) {
      return any_matches(claims->publish, topic);
    };
    if (!std::ranges::all_of(update->targets, is_allowed))
      return Refusal{403, "the token's mercure.publish does not cover every topic"};

    const std::string id = update->id.empty() ? push::make_message_id() : std::string{update->id};
    update->id = id;
    if (auto refused = hub_.publish(push::Kind::kMercureUpdate, settings_.space, *update))
      return refused;
    fields.push_back({"Content-Type", "text/plain; charset=utf-8"});
    answer(request.exchange, 200, fields, id);
    return std::nullopt;
  }

  [[nodiscard]] OrRefusal<Claims> authorize_subscriber(
      const std::optional<PresentedToken>& token) const {
    if (token) return verify(subscriber_key_, *token);
    if (!settings_.anonymous) return refusal(401, "subscribing needs a token");
    return Claims{};
  }

  [[nodiscard]] OrRefusal<Claims> authorize_publisher(const push::Request& request) const {
    if (settings_.publisher_key.empty()) return refusal(403, "the hub has no publisherKey");
    const push::Form query = push::parse_form(request.query);
    const std::optional<PresentedToken> token = find_token(request.exchange.request(), query);
    if (!token) return refusal(401, "publishing needs a token");
    if (token->is_cookie && !comes_from_known_page(request))
      return refusal(403, "a cookie publishes only for a page of this site or of a listed origin");
    return verify(publisher_key_, *token);
  }

  static OrRefusal<Claims> verify(const TokenKey& key, const PresentedToken& token) {
    Result<Claims> claims = key.verify(token.text, std::chrono::system_clock::now());
    if (!claims) return refusal(401, claims.error().message);
    return std::move(*claims);
  }

  push::Hub& hub_;
  const MercureSettings& settings_;  // But for the origins, which are each site's own.
  TokenKey publisher_key_;
  TokenKey subscriber_key_;
  EventStreams streams_;
};

}  // namespace

Result<> check_keys(const MercureSettings& settings) {
  if (const Result<TokenKey> key = TokenKey::parse(settings.publisher_key); !key)
    return fail("push.mercure.publisherKey: {}", key.error().message);
  if (const Result<TokenKey> key = TokenKey::parse(settings.subscriber_key); !key)
    return fail("push.mercure.subscriberKey: {}", key.error().message);
  return {};
}

Result<std::unique_ptr<push::Face>> make_face(push::Hub& hub, const MercureSettings& settings) {
  if (const Result<> checked = check_keys(settings); !checked) return fail(checked.error());
  return std::make_unique<MercureFace>(hub, settings,
                                       TokenKey::parse(settings.publisher_key).value(),
                                       TokenKey::parse(settings.subscriber_key).value());
}

}  // namespace velocity::mercure
