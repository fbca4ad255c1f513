#include "php/sapi/head.h"

#include <http_status_codes.h>

#include <algorithm>
#include <charconv>

#include "core/http/syntax.h"
#include "php/request/request_log.h"

namespace velocity {
namespace {

constexpr std::size_t kCodeDigits = 3;

struct Status {
  int code = 0;
  std::string_view reason;
};

template <class Visitor>
void for_each_header(Visitor visit) {
  for (zend_llist_element* node = SG(sapi_headers).headers.head; node != nullptr;
       node = node->next) {
    const auto* header = reinterpret_cast<const sapi_header_struct*>(node->data);
    std::string_view rest{header->header, header->header_len};
    if (rest.empty()) continue;
    const std::string_view name = take_until(rest, ':');
    visit(Field{name, trim(rest)});
  }
}

std::optional<std::string_view> find_header(std::string_view name) {
  std::optional<std::string_view> found;
  for_each_header([&](Field field) {
    if (!found && equals_ignoring_case(field.name, name)) found = field.value;
  });
  return found;
}

Status status_of(int code) {
  for (const auto& known : http_status_map) {
    if (known.code == code && known.str != nullptr) return {code, known.str};
  }
  return {code, {}};
}

// From "404 Not Found". The code is 0 if there is none.
Status parse_status(std::string_view text) {
  text = trim(text);
  const std::string_view digits = text.substr(0, kCodeDigits);
  return {parse_number<int>(digits).value_or(0), trim(text.substr(digits.size()))};
}

// As php-fpm and nginx settle it between them.
Status final_status() {
  const sapi_headers_struct& set = SG(sapi_headers);
  if (set.http_response_code != 200 && set.http_status_line != nullptr) {
    std::string_view line = set.http_status_line;
    take_until(line, ' ');
    if (!line.empty()) return parse_status(line);
  }
  if (const auto header = find_header("status")) return parse_status(*header);
  if (set.http_response_code != 200) return status_of(set.http_response_code);
  return find_header("location") ? status_of(302) : Status{200, "OK"};
}

template <class Sink>
void format_head(Status status, Sink put) {
  std::array<char, kCodeDigits> digits{};
  std::to_chars(digits.begin(), digits.end(), status.code);
  put({digits.data(), digits.size()});
  put(" ");
  put(status.reason);
  put("\r\n");
  for_each_header([&](Field field) {
    if (!is_token(field.name) || equals_ignoring_case(field.name, "status")) return;
    if (status.code == 304 && equals_ignoring_case(field.name, "content-type")) return;
    put(field.name);
    put(": ");
    put(field.value);
    put("\r\n");
  });
}

// One line, however many there are.
void log_unsendable_field(const Request& request) {
  std::optional<std::string_view> first;
  for_each_header([&](Field field) {
    if (!first && !is_token(field.name)) first = field.name;
  });
  if (!first) return;
  log_request_warning("dropped a header of {}, since HTTP does not allow the name \"{:.64}\"",
                      request.script_path, *first);
}

// False, with the response refused, when the head is too large.
bool write_head(Request& request, Status status) {
  std::size_t bytes = 0;
  format_head(status, [&](std::string_view piece) { bytes += piece.size(); });
  Response& response = request.response;
  if (bytes > kScriptHeadBytesMax) {
    response.refuse(fmt::format("{} set {} bytes of headers, and the limit is {}",
                                request.script_path, bytes, kScriptHeadBytesMax));
    return false;
  }
  char* out =
      (status.code < 200 ? response.claim_interim_head(bytes) : response.claim_final_head(bytes))
          .data();
  format_head(status, [&](std::string_view piece) { out += piece.copy(out, piece.size()); });
  return true;
}

}  // namespace

void write_final_head(Request& request) {
  if (!request.response.awaits_head()) return;
  const Status status = final_status();
  if (status.code < 200 || status.code > 999) {
    return request.response.refuse(
        fmt::format("{} set a status that is not from 200 to 999", request.script_path));
  }
  log_unsendable_field(request);
  write_head(request, status);
}

void send_interim_head(Request& request, int status) {
  if (!request.response.awaits_head() || !write_head(request, status_of(status))) return;
  // A hint is no output, so it does not end a script whose client has gone.
  static_cast<void>(request.response.flush());
}

}  // namespace velocity
