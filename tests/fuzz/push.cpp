// The first line is a topic selector, the second a topic, and the third a cursor and an id. The
// rest is in turn a form, a record, a publication, an update's data, a token and a token's claims.
#include <openssl/hmac.h>

#include "core/push/form.h"
#include "core/push/publication.h"
#include "instances/server/mercure/cursor.h"
#include "instances/server/mercure/event_text.h"
#include "instances/server/mercure/token.h"
#include "instances/server/mercure/topic_index.h"
#include "support.h"
#include "targets.h"
#include "tls/acme.h"

namespace velocity::fuzz {
namespace {

void check_topic_selector(std::string_view text, std::string_view topic) {
  const mercure::TopicSelector selector{std::string{text}};
  REQUIRE(selector.matches(text));
  const bool matches = selector.matches(topic);
  REQUIRE(!matches || topic.starts_with(selector.prefix()));
  REQUIRE(!selector.is_exact() || matches == (topic == text));

  mercure::TopicIndex index;
  mercure::TopicIndex::Subscription subscription;
  std::vector<mercure::EventStream*> found;
  index.add(subscription, selector, nullptr);
  index.find(topic, found);
  REQUIRE(found.size() == (matches ? 1U : 0U));
  index.remove(subscription);
}

// Whatever an update holds, a client sees one event with one id.
void check_event_text(const push::Message& update) {
  const std::string text = mercure::format_event(update);
  REQUIRE(text.find("\n\n") == text.size() - 2 && !holds_text(text, "\r"));
  std::size_t others = 0;
  for (std::string_view rest = text; rest != "\n";) {
    if (!take_input_line(rest).starts_with("data: ")) ++others;
  }
  REQUIRE(others == 1U + (update.event.empty() ? 0U : 1U) + (update.retry_ms ? 1U : 0U));
}

void check_push_message(const push::Message& message) {
  if (!push::check_message(message)) return;
  const std::string bytes = push::encode_message(message);
  REQUIRE(bytes.size() <= push::kRecordBytesMax && push::decode_message(bytes) == message);
  check_event_text(message);
}

void check_push_tokens(std::string_view input) {
  const std::string secret = "secret";
  const mercure::TokenKey key = mercure::TokenKey::parse(secret).value();
  const mercure::UnixTime now{std::chrono::seconds{1'800'000'000}};
  REQUIRE(!key.verify(input, now));

  const std::string text = tls::base64url(R"({"alg":"HS256"})") + '.' + tls::base64url(input);
  std::string signature(32, '\0');
  HMAC(EVP_sha256(), secret.data(), static_cast<int>(secret.size()),
       reinterpret_cast<const unsigned char*>(text.data()), text.size(),
       reinterpret_cast<unsigned char*>(signature.data()), nullptr);
  const auto claims = key.verify(text + '.' + tls::base64url(signature), now);
  REQUIRE(!claims || !claims->expires_at || *claims->expires_at > now);
}

}  // namespace

void fuzz_push(std::string_view input) {
  const std::string_view selector = take_input_line(input);
  const std::string_view topic = take_input_line(input);
  const std::string_view id = take_input_line(input);
  check_topic_selector(selector, topic);
  if (const auto cursor = mercure::Cursor::parse(id)) {
    REQUIRE(is_field_value(id) && !cursor->marks.empty());
    REQUIRE(mercure::Cursor::parse(cursor->text()) == cursor);
  }
  REQUIRE(!push::time_of_message_id(id) || id.starts_with("urn:uuid:"));

  for (const auto& [name, value] : push::parse_form(input))
    REQUIRE(name.size() + value.size() <= input.size());
  if (const auto message = push::decode_message(input)) check_push_message(*message);
  check_push_message({.targets = {topic}, .data = input, .event = selector, .id = id});
  if (const auto publication = push::decode_publication(input))
    REQUIRE(push::decode_publication(push::encode_publication(*publication)) == publication);
  check_push_tokens(input);
}

}  // namespace velocity::fuzz
