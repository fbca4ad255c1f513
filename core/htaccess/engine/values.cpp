// The Evaluator's templates: what each kind of hole is filled with.
#include <ctime>

#include "core/htaccess/engine/evaluator.h"
#include "core/htaccess/engine/urls.h"
#include "core/htaccess/parser/syntax.h"
#include "core/http/authority.h"
#include "core/http/syntax.h"

namespace velocity::htaccess {
namespace {

// Repeats are joined. False if there is none.
bool append_values(std::span<const Field> fields, std::string_view name, std::string& text) {
  bool is_found = false;
  for (const Field& field : fields) {
    if (!equals_ignoring_case(field.name, name)) continue;
    if (is_found) text += equals_ignoring_case(name, "Cookie") ? "; " : ", ";
    text += field.value;
    is_found = true;
  }
  return is_found;
}

std::string format_local_time(std::time_t time, const std::string& format) {
  std::tm parts{};
  ::localtime_r(&time, &parts);
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format.c_str(), &parts)};
}

std::string_view on_or_off(bool is_on) { return is_on ? "on" : "off"; }

}  // namespace

std::string Evaluator::expand(const Template& text) {
  std::string expanded;
  for (const Part& part : text) append(part, expanded);
  return expanded;
}

std::string Evaluator::expand_for_variable(const Template& text) {
  const bool depended = depends_on_request_;
  const std::size_t varied = state_.vary.size();
  std::string expanded = expand(text);
  depends_on_request_ = depended;
  state_.vary.resize(varied);
  return expanded;
}

void Evaluator::append(const Part& part, std::string& text) {
  if (part.value != Value::kText && !take_step()) return;
  switch (part.value) {
    case Value::kText: text += part.text; break;
    case Value::kRuleGroup: text += rule_groups[part.group]; break;
    case Value::kConditionGroup: text += condition_groups[part.group]; break;
    case Value::kUri: text += state_.uri; break;
    case Value::kFilename: text += state_.filename; break;
    case Value::kBasename: text += state_.basename(); break;
    case Value::kPathInfo: text += state_.path_info; break;
    case Value::kDocumentRoot: text += state_.root; break;
    case Value::kLowerCase:
    case Value::kUpperCase:
    case Value::kEscaped:
    case Value::kUnescaped: append_function(part, text); break;
    default: append_request_value(part, text);
  }
  if (text.size() > kTextBytesMax) {
    give_up(fmt::format("it makes a text of over {} KB", kTextBytesMax / kKiB));
  }
}

void Evaluator::append_function(const Part& part, std::string& text) {
  const std::string argument = expand(part.argument);
  if (part.value == Value::kLowerCase) text += in_lower_case(argument);
  if (part.value == Value::kEscaped) text += escape_path(argument);
  if (part.value == Value::kUnescaped) text += unescape_path(argument);
  if (part.value != Value::kUpperCase) return;
  for (const char c : argument) text += is_letter(c) ? static_cast<char>(c & ~' ') : c;
}

void Evaluator::append_request_value(const Part& part, std::string& text) {
  depend_on_request();
  const std::string name = expand(part.argument);
  const auto append_variable = [&] {
    if (const std::string* value = find_variable(name)) text += *value;
  };
  const auto vary = [&] {
    if (!is_token(name) || equals_ignoring_case(name, "Host")) return;
    if (!contains_ignoring_case(state_.vary, name)) state_.vary.push_back(name);
  };

  switch (part.value) {
    case Value::kField: append_field(name, text); break;
    case Value::kRewriteField:
      if (append_field(name, text)) vary();
      break;
    case Value::kExpressionField:
      append_field(name, text);
      vary();
      break;
    case Value::kFieldOrVariable:
      if (!append_field(name, text)) append_variable();
      break;
    case Value::kMatchingField: {
      std::string_view value;
      for (const Field& field : visit_.fields) {
        if (take_step() && part.pattern->is_found_in(field.name)) value = field.value;
      }
      text += value;
      break;
    }
    case Value::kResponseField:
      if (response_ != nullptr) append_values(*response_, name, text);
      break;
    case Value::kContentType:
      if (response_ != nullptr) append_values(*response_, "Content-Type", text);
      break;
    case Value::kStatus: text += std::to_string(status_); break;
    case Value::kVariable: append_variable(); break;
    case Value::kTime: text += format_local_time(visit_.time, part.text); break;
    case Value::kQuery: text += state_.query; break;
    case Value::kMethod: text += state_.method; break;
    case Value::kScheme: text += visit_.secure ? "https" : "http"; break;
    case Value::kHttps: text += on_or_off(visit_.secure); break;
    case Value::kHttp2: text += on_or_off(visit_.version == HttpVersion::k2); break;
    case Value::kIpv6:
      text += on_or_off(is_one_of(':', visit_.client) && parse_address(visit_.client));
      break;
    case Value::kProtocol: text += protocol_name(visit_.version); break;
    case Value::kRequestLine:
      text += fmt::format("{} {} {}", visit_.method, visit_.target, protocol_name(visit_.version));
      break;
    // Else a client could get past `Deny from` by resetting its connection after a POST.
    case Value::kClientAddress:
      if (visit_.client.empty()) give_up("the client has gone, and its address is unknown");
      text += visit_.client;
      break;
    case Value::kClientPort: text += std::to_string(visit_.client_port); break;
    case Value::kServerName: text += in_lower_case(host_of(state_.host)); break;
    case Value::kServerAddress: text += visit_.server_address; break;
    // That of the URL, which behind a proxy is not the socket's.
    case Value::kServerPort:
      text += std::to_string(port_of(state_.host).value_or(visit_.secure ? 443 : 80));
      break;
    case Value::kUser: text += state_.user; break;
    case Value::kAuthType: text += state_.user.empty() ? "" : "Basic"; break;
    case Value::kIsSubrequest: text += state_.is_subrequest ? "true" : "false"; break;
    default: break;
  }
}

// The host is the one that has chosen the site, which an absolute target may have named.
bool Evaluator::append_field(std::string_view name, std::string& text) const {
  if (!equals_ignoring_case(name, "Host")) return append_values(visit_.fields, name, text);
  text += state_.host;
  return true;
}

const std::string* Evaluator::find_variable(std::string_view name) const {
  static const std::string kOn = "on";
  if (const std::string* value = state_.variables.find(name)) return value;
  return visit_.secure && equals_ignoring_case(name, "HTTPS") ? &kOn : nullptr;  // As by mod_ssl.
}

}  // namespace velocity::htaccess
