#include "instances/server/logs/access_line.h"

#include <fmt/chrono.h>

#include "core/base/json_text.h"
#include "instances/server/passwords/credentials.h"

namespace velocity {
namespace {

constexpr std::string_view kShortened = "...";

constexpr auto kEscapedByNginx = [] {
  std::array<bool, 256> escaped{};
  for (std::size_t byte = 0; byte < escaped.size(); ++byte) {
    escaped[byte] = byte < ' ' || byte > '~' || byte == '"' || byte == '\\';
  }
  return escaped;
}();

void append_as_nginx(std::string& out, std::string_view text, std::size_t bytes_max) {
  for (std::string_view rest = text.substr(0, bytes_max); !rest.empty();) {
    const auto* special = std::ranges::find_if(
        rest, [](char c) { return kEscapedByNginx[static_cast<unsigned char>(c)]; });
    out.append(rest.begin(), special);
    if (special == rest.end()) break;
    out += fmt::format("\\x{:02X}", static_cast<unsigned char>(*special));
    rest = {special + 1, rest.end()};
  }
  if (text.size() > bytes_max) out += kShortened;
}

void append_number(std::string& out, std::uint64_t number) {
  const fmt::format_int digits{number};
  out.append(digits.data(), digits.size());
}

void append_thousandths(std::string& out, std::uint64_t number) {
  out += '.';
  for (const std::uint64_t unit : {100, 10, 1}) out += static_cast<char>('0' + number / unit % 10);
}

void append_milliseconds(std::string& out, Duration duration) {
  const std::uint64_t microseconds = std::max(duration, {}) / std::chrono::microseconds{1};
  append_number(out, microseconds / 1000);
  append_thousandths(out, microseconds);
}

// The name in Basic credentials, whether or not anybody has checked them. Empty for none.
std::string basic_user(const RequestHead& head) {
  return basic_credentials(head).value_or(Credentials{}).user;
}

// The hub's clients may carry their credentials in the query.
std::string_view hide_tokens(std::string_view target, std::string& storage) {
  const std::size_t query = target.find('?');
  if (query == std::string_view::npos || target.find("auth", query) == std::string_view::npos)
    return target;
  storage = target.substr(0, query + 1);
  for (std::string_view rest = target.substr(query + 1); !rest.empty();) {
    const std::string_view field = rest.substr(0, rest.find('&'));
    const std::string_view name = field.substr(0, field.find('=') + 1);
    const bool is_secret = name == "authorization=" || name == "auth_signature=";
    storage.append(is_secret ? name : field).append(is_secret ? "hidden" : "");
    storage += rest.substr(field.size(), 1);
    take_until(rest, '&');
  }
  return storage;
}

}  // namespace

void AccessLineFormatter::append(std::string& out, const Request& request, std::size_t bytes_max) {
  read_clock();
  const std::size_t start = out.size();
  for (std::size_t text_bytes_max = bytes_max;; text_bytes_max /= 2) {
    if (format_ == LogFormat::kJson) {
      append_json(out, request, text_bytes_max);
    } else {
      append_classic(out, request.exchange, text_bytes_max);
    }
    if (out.size() - start <= bytes_max || text_bytes_max == 0) return;
    out.resize(start);
  }
}

void AccessLineFormatter::read_clock() {
  const auto now = std::chrono::system_clock::now();
  const auto second = std::chrono::floor<std::chrono::seconds>(now);
  millisecond_ = static_cast<unsigned>((now - second) / std::chrono::milliseconds{1});
  if (std::exchange(second_, second) == second) return;
  const std::time_t time = std::chrono::system_clock::to_time_t(second);
  second_text_ = format_ == LogFormat::kJson
                     ? fmt::format("{:%Y-%m-%dT%H:%M:%S}", fmt::gmtime(time))
                     : fmt::format(" [{:%d/%b/%Y:%H:%M:%S %z}] \"", fmt::localtime(time));
}

void AccessLineFormatter::append_classic(std::string& out, Exchange& exchange,
                                         std::size_t text_bytes_max) const {
  const RequestHead& head = exchange.request();
  const RequestRecord& record = exchange.record();
  const auto add = [&](std::string_view text) { append_as_nginx(out, text, text_bytes_max); };
  const auto add_or_dash = [&](std::string_view text) { add(text.empty() ? "-" : text); };

  add_or_dash(exchange.endpoints().remote.address);
  out += " - ";
  add_or_dash(basic_user(head));
  out += second_text_;
  add(head.method);
  if (!head.target.empty()) {
    out += ' ';
    std::string storage;
    add(hide_tokens(head.target, storage));
    out += ' ';
    out += protocol_name(head.version);
  }
  out += "\" ";
  append_number(out, record.status);
  out += ' ';
  append_number(out, record.body_bytes);
  if (format_ == LogFormat::kCombined) {
    out += " \"";
    add(head.find("Referer").value_or("-"));
    out += "\" \"";
    add(head.find("User-Agent").value_or("-"));
    out += '"';
  }
  out += '\n';
}

void AccessLineFormatter::append_json(std::string& out, const Request& request,
                                      std::size_t text_bytes_max) const {
  Exchange& exchange = request.exchange;
  const RequestHead& head = exchange.request();
  const RequestRecord& record = exchange.record();
  const Endpoints& endpoints = exchange.endpoints();
  const auto add = [&](std::string_view key, std::string_view text) {
    out += key;
    if (text.empty()) {
      out += "null";
      return;
    }
    out += '"';
    escape_for_json(text.substr(0, text_bytes_max), [&](std::string_view piece) { out += piece; });
    if (text.size() > text_bytes_max) out += kShortened;
    out += '"';
  };

  out += R"({"time":")";
  out += second_text_;
  append_thousandths(out, millisecond_);
  add(R"(Z","id":)", exchange.id());
  add(R"(,"client":)", endpoints.remote.address);
  add(R"(,"user":)", basic_user(head));
  out += endpoints.secure ? R"(,"scheme":"https")" : R"(,"scheme":"http")";
  add(R"(,"host":)", head.host);
  if (request.application) add(R"(,"application":)", *request.application);
  add(R"(,"method":)", head.method);
  std::string storage;
  add(R"(,"target":)", hide_tokens(head.target, storage));
  add(R"(,"protocol":)", head.target.empty() ? "" : protocol_name(head.version));
  out += R"(,"status":)";
  append_number(out, record.status);
  out += R"(,"bytes":)";
  append_number(out, record.body_bytes);
  add(R"(,"referer":)", head.find("Referer").value_or(""));
  add(R"(,"userAgent":)", head.find("User-Agent").value_or(""));
  add(R"(,"kind":)", kRequestKindNames[static_cast<std::size_t>(record.kind)]);
  add(R"(,"cache":)", kCacheStatusNames[static_cast<std::size_t>(record.cache)]);
  out += R"(,"durationMs":)";
  append_milliseconds(out, request.ended_at - record.began_at);
  out += R"(,"queueMs":)";
  append_milliseconds(out, record.queue_wait);
  out += R"(,"worker":)";
  if (record.worker == 0) {
    out += "null";
  } else {
    append_number(out, record.worker);
  }
  out += "}\n";
}

}  // namespace velocity
